corpus <- small_corpus()

test_that("a result is a data frame with attributes", {
  rates <- cdb_rate(corpus, "tea", level = 0.9)
  expect_s3_class(rates, "data.frame")
  expect_identical(rates$hits, c(5, 3, 2))
  expect_identical(rates$estimate, c(5 / 16, 3 / 9, 2 / 7))
  expect_identical(rates$genre, c(NA, "news", "tale"))
  expect_identical(attr(rates, "info")$level, 0.9)
  expect_type(attr(rates, "notes"), "character")
  expect_s3_class(attr(rates, "details")$units, "data.frame")
  expect_identical(rates, cdb_rate(corpus, "tea", level = 0.9))
})

test_that("an empty result keeps its columns", {
  lines <- cdb_kwic(corpus, "absent")
  expect_identical(nrow(lines), 0L)
  expect_identical(lines$match, character())
})

test_that("every SQL type arrives", {
  found <- cdb_sql(corpus, "select 9007199254740993 as id, 9007199254740992 as exact, [1, 2] as list,
    {'a': 'x'} as struct, 'ab'::blob as bytes, 'a' || chr(0) as nul, -1 / 0.0 as low,
    timestamp '2001-02-03 04:05:06.5' as moment, time '04:05:06' as clock, null::double as nothing")
  expect_identical(found$id, "9007199254740993")
  expect_identical(found$exact, 2^53)
  expect_identical(found$list, list(c(1, 2)))
  expect_identical(found$struct, list(list(a = "x")))
  expect_identical(found$bytes, list(charToRaw("ab")))
  expect_identical(found$nul, "a\ufffd")
  expect_identical(found$low, -Inf)
  expect_identical(found$moment, as.POSIXct("2001-02-03 04:05:06.5", tz = "UTC"))
  expect_identical(found$clock, "04:05:06")
  expect_identical(found$nothing, NA_real_)
  expect_output(print(found), "9007199254740993")
})

test_that("a result prints as corpdb's table until it is changed", {
  rates <- cdb_rate(corpus, "tea")
  expect_output(print(rates), "95% interval")
  expect_output(print(unserialize(serialize(rates, NULL))), "95% interval")
  edited <- rates
  edited$hits[2] <- 4
  renamed <- rates
  names(renamed)[1] <- "asked"
  for (changed in list(rates[2:3, ], rates[3:1, ], rates[1:5], edited, renamed, rbind(rates, rates))) {
    expect_identical(capture.output(changed), capture.output(as.data.frame(changed)))
  }
  expect_output(print(rates, digits = 2), "conf_low")
})

test_that("notes print with the table", {
  absent <- cdb_collocates(corpus, "absent")
  expect_output(print(absent), substr(attr(absent, "notes")[1], 1, 20), fixed = TRUE)
})

test_that("a figure goes to a file or to the device", {
  rates <- cdb_rate(corpus, "tea")
  file <- tempfile(fileext = ".svg")
  plot(rates, file)
  expect_match(readLines(file), "tale", all = FALSE)
  plot(rates[1:2, ], file)
  expect_false(any(grepl("tale", readLines(file))))

  page <- tempfile(fileext = ".pdf")
  pdf(page)
  margins <- par("mar")
  plot(rates)
  expect_identical(par("mar"), margins)
  dev.off()
  expect_length(grepRaw("/Subtype /Image", readBin(page, "raw", file.size(page))), 1)

  expect_error(plot(rates, kind = "pie"), "intervals", class = "corpdb_usage_error")
  expect_error(plot(rates[1:2, ], file, "distribution"), "whole result")
})

test_that("saving keeps types and parameters, and says if the table was changed", {
  rates <- cdb_rate(corpus, "tea")
  cdb_save(corpus, rates, "whole")
  rates$hits <- rates$hits / 2
  cdb_save(corpus, rates, "halved")
  expect_identical(cdb_sql(corpus, "select typeof(hits) as type from whole")$type[1], "BIGINT")
  expect_identical(cdb_sql(corpus, "from halved")$hits, c(2.5, 1.5, 1))
  parameters <- cdb_sql(corpus, "from corpdb_results order by name desc")[[2]]
  expect_match(parameters, '"queries": ["tea"]', fixed = TRUE)
  expect_identical(grepl("modified", parameters), c(FALSE, TRUE))
})

test_that("p-squared is that of Lijffijt and Saily's example", {
  p <- c(0.179, 0.155, 0.152, 0.104, 0.096, 0.086, 0.078, 0.075, rep(0.001, 92))
  expect_identical(cdb_p_squared(p), 0.078)
  expect_identical(cdb_p_squared(rbind(a = p, b = 0)), c(a = 0.078, b = 0.01))
})
