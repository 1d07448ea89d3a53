# Calls to corpdb, and the functions that are not commands.

fail <- function(message, classes, ...) {
  stop(errorCondition(message, ..., class = c(classes, "corpdb_error")))
}

refuse <- function(...) fail(paste0(...), "corpdb_usage_error")

need_string <- function(value, name) {
  if (!is.character(value) || length(value) != 1 || is.na(value) || !nzchar(value)) {
    refuse(name, " must be one string.")
  }
  as.vector(value)
}

# Where R runs inside Python, the option holds a function that answers there.
ask <- function(operation, ...) {
  request <- to_bytes(list(corpdb_version, getwd(), operation, list(...)))
  reply <- unserialize(getOption("corpdb.transport", through_worker)(request))
  if (isTRUE(reply$interrupted)) {
    signalCondition(structure(list(), class = c("interrupt", "condition")))
    invokeRestart("abort")
  }
  if (!is.null(reply$message)) fail(reply$message, reply$classes, python_trace = reply$trace)
  reply$value
}

run <- function(command, values) {
  if (command == "import") values$paths <- as_documents(values$paths)
  ask("run", command = command, values = values)
}

# A list of character vectors holds each text's tokens, unless every vector is one string.
as_documents <- function(x) {
  if (!is.list(x) || is.object(x) || !all(vapply(x, is.character, NA))) {
    return(x)
  }
  if (all(lengths(x) == 1)) {
    return(vapply(x, identity, ""))
  }
  words <- unlist(x, use.names = FALSE)
  types <- unique(words)
  codes <- match(words, types)
  if (sum(grepl("[^ ] +[^ ]", types, useBytes = TRUE)[codes]) > length(codes) / 2) {
    refuse(
      "A list holds each text's tokens, but most of these have spaces. If they are lines, join ",
      'them first: sapply(x, paste, collapse = "\\n").'
    )
  }
  codes <- split(codes, factor(rep(seq_along(x), lengths(x)), seq_along(x)))
  if (!is.null(names(x))) names(codes) <- names(x)
  structure(codes, types = types, class = "tokens")
}

cdb_open <- function(path, create = FALSE, memory = NULL, threads = NULL) {
  path <- need_string(path, "path")
  path <- file.path(normalizePath(dirname(path), "/", mustWork = FALSE), basename(path))
  db <- structure(list(path = path, memory = memory, threads = threads), class = "cdb_corpus")
  ask("open", db = db, create = isTRUE(create))
  db
}

print.cdb_corpus <- function(x, ...) {
  cat("<corpdb corpus ", x$path, ">\n", sep = "")
  invisible(x)
}

cdb_example <- function() {
  original <- file.path(tempdir(TRUE), "corpdb-example.duckdb")
  if (!identical(state$example, original) || !file.exists(original)) cdb_demo(original)
  state$example <- original
  copy <- tempfile("demo-", fileext = ".duckdb")
  file.copy(original, copy)
  cdb_open(copy)
}

cdb_save <- function(db, result, name) {
  if (!is.data.frame(result)) refuse("result must be a data frame.")
  ask("save", db = db, result = result_parts(result), name = need_string(name, "name"))
  invisible(result)
}

cdb_p_squared <- function(p_values) {
  if (!is.numeric(p_values) || !length(p_values) || length(dim(p_values)) > 2) {
    refuse("p_values must be a vector of p-values, or a matrix with a row for each test.")
  }
  rows <- if (is.matrix(p_values)) p_values else matrix(p_values, 1)
  found <- ask("p_squared", p_values = as.numeric(t(rows)), tests = nrow(rows))
  names(found) <- rownames(rows)
  found
}
