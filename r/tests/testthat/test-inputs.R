test_that("a data frame's columns keep their types, and NA is not the word", {
  corpus <- new_corpus()
  texts <- data.frame(
    id = c("007", "NA"), text = c("NA null", "\u8336 caf\u00e9"), label = c(NA, "NA"),
    genre = factor(c("b", NA)), year = c(1990, NA), big = c(3e9, 1), weight = c(0.1 + 0.2, 1 / 3),
    day = as.Date(c("2001-02-03", NA)), signed = c(TRUE, NA),
    moment = as.POSIXct(c("2001-02-03 00:30:00", NA), tz = "Asia/Tokyo")
  )
  cdb_import(corpus, texts)
  found <- cdb_texts(corpus)
  expect_identical(found$text, texts$id)
  expect_identical(is.na(found$label), c(TRUE, FALSE))
  for (name in c("year", "big", "weight", "day", "signed")) {
    expect_identical(found[[name]], texts[[name]])
  }
  expect_identical(found$genre, c("b", NA))
  expect_identical(format(found$moment), format(texts$moment))
  expect_identical(cdb_rate(corpus, "caf\u00e9", by = "year")$subcorpus[2], "1990")
})

test_that("marked Latin-1 is converted, and undecodable bytes are refused", {
  corpus <- new_corpus()
  text <- rawToChar(as.raw(c(0x63, 0x61, 0x66, 0xe9)))
  if (l10n_info()[["UTF-8"]]) {
    expect_error(cdb_import(corpus, c(a = "x", b = text)), "String 2", class = "corpdb_data_error")
  }
  Encoding(text) <- "latin1"
  cdb_import(corpus, c(a = text))
  expect_identical(cdb_freq(corpus, min_freq = 1)$word, "caf\u00e9")
})

test_that("named strings are texts, unless they are files", {
  files <- file.path(tempdir(), c("one.txt", "two.txt"))
  for (file in files) writeLines("three short words", file)
  expect_equal(cdb_import(new_corpus(), c(a = files[1], b = files[2]))$words, 6)
  expect_equal(cdb_import(new_corpus(), c(a = "two words", b = "."))$words, 2)
  expect_error(cdb_import(new_corpus(), c(a = "x", a = "y")), class = "corpdb_data_error")
  expect_error(cdb_import(new_corpus(), "absent.txt"), "absent.txt", class = "corpdb_error")
})

test_that("a list holds each text's tokens", {
  corpus <- new_corpus()
  cdb_import(corpus, list(a = c("New York", "is"), b = "big", c = character()))
  expect_identical(cdb_texts(corpus)$tokens, c(2, 1, 0))
  expect_equal(cdb_import(new_corpus(), list(a = "two words", b = "and two"))$words, 4)
  expect_error(cdb_import(new_corpus(), list(a = c("one line", "the next"))), "join them")
})

test_that("quanteda's tokens come with their variables and without padding", {
  tokens <- structure(
    list(a = c(1L, 0L, 2L, 1L), b = integer(), c = 3L),
    types = c("NA", "New York", "\u8336"), class = "tokens",
    docvars = docvars(c("a", "b", "c"), word = c("x", "y", "x"), text = 1:3)
  )
  corpus <- new_corpus()
  cdb_import(corpus, tokens)
  expect_identical(cdb_export(corpus, "tokens")$word, c("NA", "New York", "NA", "\u8336"))
  texts <- cdb_texts(corpus)
  expect_identical(texts$tokens, c(3, 0, 1))
  expect_identical(texts$word, c("x", "y", "x"))
  expect_error(cdb_import_counts(corpus, tokens), "with cdb_import[.]", class = "corpdb_usage_error")
})

test_that("quanteda's corpus is tokenised here", {
  texts <- structure(
    c(a = "One, two.", b = "Three"),
    class = c("corpus", "character"), docvars = docvars(c("a", "b"), year = c(1990, 1991))
  )
  corpus <- new_corpus()
  cdb_import(corpus, texts)
  expect_identical(cdb_texts(corpus)$words, c(2, 1))
  expect_identical(cdb_texts(corpus)$year, c(1990, 1991))
})

counts <- matrix(
  c(0, 2, 0, 3e9, 1, 0, 0, 0, 0), 3,
  dimnames = list(c("a", "b", "empty"), c("NA", "1990", "unused"))
)

test_that("a document-feature matrix keeps its empty rows and columns", {
  corpus <- new_corpus()
  cdb_import_counts(corpus, as_dfm(counts, genre = c("x", "y", "x"), size = 1:3))
  expect_identical(cdb_texts(corpus)$text, rownames(counts))
  found <- cdb_counts(corpus, colnames(counts), where = "text != 'empty'")
  expect_identical(found$hits, as.vector(counts[1:2, ]))
  expect_identical(found$size, rep(c(3e9, 3), 3))
  expect_identical(found$genre[1:2], c("x", "y"))
})

test_that("a variable can give the sizes, and weights are refused", {
  corpus <- new_corpus()
  cdb_import_counts(corpus, as_dfm(counts, length = c(4e9, 10, 5)), size = "length")
  expect_identical(cdb_rate(corpus, "NA")$size, 4e9 + 15)
  expect_error(cdb_import_counts(new_corpus(), as_dfm(counts / 4)), class = "corpdb_data_error")
})

test_that("row names are ids", {
  corpus <- new_corpus()
  cdb_import_counts(corpus, counts, size = "row-sums")
  expect_identical(cdb_texts(corpus)$text, rownames(counts))
  expect_identical(cdb_rate(corpus, "1990")$hits, 3e9 + 1)
})

test_that("a corpus can be an argument, alone or in a list", {
  one <- small_corpus()
  other <- new_corpus()
  cdb_import(other, c(p = "tea time", q = "a cup of tea", r = "coffee"))
  keys <- cdb_keywords(one, reference_db = other, min_freq = 1)
  expect_identical(keys$ref_hits[keys$word == "tea"], 2)
  expect_identical(cdb_meta_pool(list(one, other), query = "tea")$studies, 2)
})

test_that("a wrong argument is named", {
  corpus <- small_corpus()
  refused <- function(call, message) expect_error(call, message, class = "corpdb_usage_error")
  refused(cdb_rate("corpus.duckdb", "tea"), "cdb_open")
  refused(cdb_rate(corpus, NA), "queries cannot be NA")
  refused(cdb_rate(corpus, character()), "queries is empty")
  refused(cdb_rate(corpus, "tea", of = c("a", "b")), "of takes one value")
  refused(cdb_rate(corpus, "tea", level = "high"), "level must be a number")
  refused(cdb_rate(corpus, "tea", invert = "no"), "TRUE or FALSE")
  refused(cdb_rate(corpus, "tea", where = TRUE), "where must be text")
  refused(cdb_rate(corpus, "tea", method = "robus"), "Did you mean 'robust'")
  refused(cdb_freq(corpus, top = 1.5), "whole number")
  refused(cdb_rate(corpus, mean), "class function")
  refused(cdb_export(corpus, format = "csv"), "output")
  refused(cdb_open(NA), "path must be one string")
  refused(cdb_p_squared(c(0.5, NA)), "from 0 to 1")
})
