library(testthat)
library(corpdb)

test_check("corpdb")
