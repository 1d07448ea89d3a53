# p² with the boot package, from integer tokens and a sparse matrix that are already in memory.

source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "job.R"))
library(Matrix)

index <- function() {
  split <- strsplit(texts()$words, " ", fixed = TRUE)
  flat <- unlist(split)
  words <- unique(flat)
  codes <- match(flat, words)
  text <- rep(seq_along(split), lengths(split))
  counts <- sparseMatrix(text, codes, x = 1)
  keep(list(words = words, codes = codes, text = text, counts = counts, sizes = lengths(split)), "x")
}

delayedAssign("x", kept("x"))

p2 <- function(node) {
  at <- which(x$codes == match(node, x$words))
  near <- pmin(pmax(outer(at, -5:5, "+"), 1), length(x$codes))
  near <- setdiff(near[x$text[near] == x$text[at]], at)
  hits <- sparseMatrix(x$text[near], x$codes[near], x = 1, dims = dim(x$counts))
  common <- which(colSums(hits) >= 5)
  hits <- hits[, common]
  counts <- x$counts[, common]
  window <- tabulate(x$text[near], nrow(hits))
  rest <- x$sizes - window - tabulate(x$text[at], nrow(hits))
  signed <- function(texts, times) {
    times <- as.numeric(times)
    o11 <- as.vector(crossprod(hits, times))
    o21 <- as.vector(crossprod(counts, times)) - o11
    r1 <- sum(window * times)
    r2 <- sum(rest * times)
    sign(o11 * r2 - o21 * r1) * g2(o11, o21, r1, r2)
  }
  set.seed(1)
  fit <- boot::boot(seq_len(nrow(hits)), signed, 1000, stype = "f")
  p <- 2 * pnorm(-sqrt(pmax(sweep(fit$t, 2, sign(fit$t0), "*"), 0)))
  found <- apply(p, 2, function(p) max(min(pmax(sort(p, TRUE), 0:999 / 1000)), 0.001))
  function() keyed(x$words[common], hits = colSums(hits), p2 = found)
}

serve()
