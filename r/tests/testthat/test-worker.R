test_that("errors are conditions, and the worker outlives them", {
  corpus <- small_corpus()
  worker <- state$worker$get_pid()
  expect_error(cdb_rate(corpus, "[word="), class = "corpdb_query_error")
  expect_error(cdb_rate(corpus, "tea", by = "gnre"), "genre", class = "corpdb_usage_error")
  expect_error(cdb_open(tempfile()), "no such database", class = "corpdb_data_error")
  expect_identical(state$worker$get_pid(), worker)
})

test_that("paths follow R's working directory, and a corpus stays where it was opened", {
  dir.create(folder <- tempfile())
  before <- setwd(folder)
  on.exit(setwd(before))
  writeLines("some words", "a.txt")
  corpus <- cdb_open("here.duckdb", create = TRUE)
  cdb_import(corpus, "a.txt")
  setwd(before)
  expect_identical(cdb_texts(corpus)$words, 2)
})

test_that("a stopped or killed worker is replaced", {
  corpus <- small_corpus()
  worker <- state$worker
  cdb_stop()
  expect_identical(worker$get_exit_status(), 0L)
  expect_identical(nrow(cdb_texts(corpus)), 6L)
  state$worker$kill()
  expect_identical(nrow(cdb_texts(corpus)), 6L)
})

test_that("a missing corpdb says how to install it", {
  cdb_stop()
  before <- options(corpdb.python = tempfile())
  on.exit(options(before))
  expect_error(cdb_open("any.duckdb"), "corpdb install-r", class = "corpdb_setup_error")
})
