new_corpus <- function() cdb_open(tempfile(fileext = ".duckdb"), create = TRUE)

small_corpus <- function() {
  corpus <- new_corpus()
  texts <- data.frame(
    id = letters[1:6], genre = rep(c("news", "tale"), 3), year = 2001:2006,
    text = c("tea tea or milk", "tea for two", "no milk", "tea", "milk or tea", "two or more")
  )
  cdb_import(corpus, texts, levels = "genre")
  corpus
}

# The layouts of quanteda 3 and 4.
docvars <- function(ids, ...) {
  data.frame(docname_ = ids, docid_ = factor(ids), segid_ = 1L, ...)
}

as_dfm <- function(counts, ...) {
  cells <- which(counts != 0, arr.ind = TRUE)
  sparse <- Matrix::sparseMatrix(
    cells[, 1], cells[, 2],
    x = counts[cells], dims = dim(counts), dimnames = dimnames(counts)
  )
  dfm <- methods::setClass(
    "dfm", methods::representation(docvars = "data.frame"),
    contains = "dgCMatrix", where = globalenv()
  )
  dfm(sparse, docvars = docvars(rownames(counts), ...))
}
