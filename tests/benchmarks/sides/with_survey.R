# The survey package, with texts as clusters: a row of hits and a row of misses for each.

source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "job.R"))
suppressMessages(library(survey))

counts <- read.csv(job$counts, na.strings = character())
counts <- split(counts, counts$query)

rates <- function(ranks) {
  features <- job$features[(ranks[1] + 1):ranks[2]]
  table <- do.call(rbind, lapply(features, function(feature) {
    rows <- with(counts[[feature]], data.frame(
      text, genre,
      y = rep(1:0, each = length(hits)), weight = c(hits, size - hits)
    ))
    design <- svydesign(~text, strata = ~genre, weights = ~weight, data = rows)
    found <- suppressWarnings(svyby(~y, ~genre, design, svyciprop, vartype = "ci", method = "beta"))
    cbind(feature, found)
  }))
  function() {
    width <- ifelse(table$y > 0, table$ci_u - table$ci_l, 0)
    keyed(paste(table$feature, table$genre), estimate = table$y, width = width)
  }
}

serve()
