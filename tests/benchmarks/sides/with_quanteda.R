# quanteda. A whole process reads only the saved objects that it needs, and writes its table.

source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "job.R"))
suppressMessages(library(quanteda))

import_plain <- function(folder) {
  files <- list.files(folder, full.names = TRUE)
  bodies <- vapply(files, function(file) readChar(file, file.size(file), useBytes = TRUE), "")
  Encoding(bodies) <- "UTF-8"
  counts <- dfm(tokens(corpus(bodies)))
  function() {
    totals(texts = ndoc(counts), words = sum(dfm_keep(counts, "[\\p{L}\\p{N}]", valuetype = "regex")))
  }
}

index <- function() {
  rows <- texts()
  split <- function(lines) as.tokens(setNames(strsplit(lines, " ", fixed = TRUE), rows$text))
  words <- split(rows$words)
  words$genre <- rows$genre
  counts <- dfm(words, tolower = FALSE)
  keep(split(rows$tokens), "tokens")
  keep(words, "words")
  keep(counts, "counts")
  keep(colSums(counts), "frequencies")
}

delayedAssign("running", kept("tokens"))
delayedAssign("words", kept("words"))
delayedAssign("counts", kept("counts"))
delayedAssign("frequencies", kept("frequencies"))

shown <- function(table) {
  if (job$whole) write.table(table, stdout(), sep = "\t", quote = FALSE, row.names = FALSE)
  table
}

top <- function(count) {
  best <- topfeatures(counts, count)
  table <- shown(data.frame(word = names(best), hits = best))
  function() keyed(table$word, hits = table$hits)
}

ranked <- function(hits, others, size, other_size) {
  table <- data.frame(word = names(hits), hits, g2 = g2(hits, others, size, other_size), row.names = NULL)
  table <- shown(table[order(-table$g2), ])
  function() keyed(table$word, hits = table$hits, g2 = table$g2)
}

keywords_binomial <- function(genre) {
  inside <- colSums(counts[counts$genre == genre, ])
  outside <- frequencies - inside
  common <- frequencies >= 5
  ranked(inside[common], outside[common], sum(inside), sum(outside))
}

kwic <- function(word) {
  table <- shown(as.data.frame(quanteda::kwic(running, word, window = 5, valuetype = "fixed")))
  function() totals(lines = nrow(table))
}

collocates <- function(node) {
  near <- tokens_keep(words, node, valuetype = "fixed", case_insensitive = FALSE, window = 5)
  hits <- colSums(dfm(near, tolower = FALSE))
  hits <- hits[names(hits) != node]
  size <- sum(hits)
  hits <- hits[hits >= 5]
  ranked(hits, frequencies[names(hits)] - hits, size, sum(frequencies) - frequencies[[node]] - size)
}

serve()
