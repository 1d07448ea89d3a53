# R values as lists of a tag and bare vectors, which corpdb/rbridge/incoming.py reads.

tagged <- function(tag, ...) list(charToRaw(tag), ...)

# enc2utf8() would turn bytes that it cannot read into text such as "<e9>". They are left alone
# here: in a C locale they are UTF-8, and otherwise corpdb refuses them.
as_utf8 <- function(x) {
  marks <- Encoding(x)
  latin <- marks == "latin1"
  if (any(latin)) x[latin] <- enc2utf8(x[latin])
  if (!l10n_info()[["UTF-8"]]) {
    native <- which(marks == "unknown")
    converted <- iconv(x[native], "", "UTF-8")
    x[native[!is.na(converted)]] <- converted[!is.na(converted)]
  }
  x
}

pack_strings <- function(x) {
  x <- as.character(x)
  attributes(x) <- NULL
  tagged("character", writeBin(as_utf8(x), raw(), useBytes = TRUE), is.na(x))
}

pack_vector <- function(x) {
  if (is.factor(x)) {
    return(tagged("factor", as.integer(x), pack_strings(levels(x))))
  }
  if (inherits(x, "POSIXt")) {
    clock <- as.POSIXlt(x)
    seconds <- as.numeric(as.Date(clock)) * 86400 + clock$hour * 3600 + clock$min * 60 + clock$sec
    return(tagged("time", as.numeric(seconds)))
  }
  if (is.list(x) && !is.data.frame(x)) {
    return(pack_lists(x))
  }
  if (inherits(x, "Date")) {
    return(tagged("date", as.numeric(x)))
  }
  kind <- if (inherits(x, "integer64")) "integer64" else typeof(x)
  if (!kind %in% c("character", "logical", "integer", "integer64", "double", "raw")) {
    refuse("corpdb cannot use a value of class ", class(x)[1], " here.")
  }
  attributes(x) <- NULL
  if (kind == "character") pack_strings(x) else tagged(kind, x)
}

is_flat <- function(x) {
  all(vapply(x, function(item) is.null(item) || is.atomic(item), NA))
}

pack_lists <- function(x) {
  if (!is_flat(x)) refuse("A list column can hold vectors, but not further lists or data frames.")
  x <- lapply(x, function(item) if (is.object(item)) as.character(item) else item)
  values <- unlist(x, use.names = FALSE)
  tagged("lists", lengths(x, use.names = FALSE), pack_vector(if (length(values)) values else ""[0]))
}

pack_list <- function(x, each = pack) c(tagged("list"), lapply(unname(x), each))

# Row names come first, in a column with no name, as write.csv() has them.
pack_frame <- function(x) {
  columns <- as.list(x)
  nested <- vapply(columns, function(column) NCOL(column) > 1, NA)
  if (any(nested)) refuse("The column ", names(x)[nested][1], " holds several columns.")
  labels <- attr(x, "row.names")
  if (is.character(labels) && length(labels)) columns <- c(list(labels), columns)
  tagged("frame", pack_strings(names(columns)), pack_list(columns, pack_vector))
}

# quanteda's objects are read by their attributes, so that quanteda need not be loaded.
pack_docvars <- function(x) {
  variables <- as.list(attr(x, "docvars"))
  if (anyDuplicated(variables$docid_)) variables$document <- variables$docid_
  variables <- variables[setdiff(names(variables), c("docname_", "docid_", "segid_"))]
  tagged("frame", pack_strings(names(variables)), pack_list(variables, pack_vector))
}

pack_texts <- function(x, content) {
  ids <- attr(x, "docvars")$docname_
  tagged("texts", pack_strings(if (is.null(ids)) names(x) else ids), content, pack_docvars(x))
}

pack_tokens <- function(x) {
  if (inherits(x, "tokens_xptr")) {
    return(pack_texts(x, pack_lists(as.list(x))))
  }
  codes <- as.integer(unlist(unclass(x), use.names = FALSE))
  codes[codes == 0L] <- NA # Padding, where a token was removed.
  words <- tagged("factor", codes, pack_strings(attr(x, "types")))
  pack_texts(x, tagged("lists", lengths(unclass(x), use.names = FALSE), words))
}

pack_sparse <- function(x) {
  labels <- lapply(x@Dimnames, pack_strings)
  tagged("matrix", labels[[1]], labels[[2]], x@i, x@p, as.numeric(x@x), pack_docvars(x))
}

pack <- function(x) {
  if (is.null(x)) {
    NULL
  } else if (isS4(x) && class(x) %in% c("dfm", "dgCMatrix")) {
    pack_sparse(x)
  } else if (inherits(x, "cdb_corpus")) {
    tagged("corpus", pack(x$path), pack(x$memory), pack(x$threads))
  } else if (inherits(x, "tokens")) {
    pack_tokens(x)
  } else if (inherits(x, "corpus") && is.character(x)) {
    pack_texts(x, pack_strings(unclass(x)))
  } else if (is.data.frame(x)) {
    pack_frame(x)
  } else if (is.matrix(x)) {
    pack_frame(as.data.frame(unclass(x)))
  } else if (is.list(x) && !is.object(x)) {
    with_names(x, pack_list(x))
  } else if (is.list(x) && !inherits(x, "POSIXlt")) {
    refuse("corpdb cannot use a value of class ", class(x)[1], ". Make it a data frame.")
  } else {
    with_names(x, pack_vector(x))
  }
}

with_names <- function(x, packed) {
  if (is.null(names(x))) packed else tagged("named", pack_strings(names(x)), packed)
}

to_bytes <- function(x) serialize(pack(x), NULL, xdr = FALSE, version = 2)
