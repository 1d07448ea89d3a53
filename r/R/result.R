# Printing and plotting. corpdb makes the text and the figure from the data frame that it is sent.

result_parts <- function(x) {
  list(
    table = x, notes = as.character(attr(x, "notes")), details = attr(x, "details"),
    origin = attr(x, "origin")
  )
}

print.cdb_result <- function(x, ...) {
  text <- NULL
  if (...length() == 0 && isTRUE(nrow(x) == attr(x, "origin")$rows)) {
    text <- tryCatch(
      ask("text", result = result_parts(x), width = getOption("width")),
      corpdb_error = function(error) NULL
    )
  }
  if (is.null(text)) {
    return(NextMethod())
  }
  writeLines(text)
  invisible(x)
}

plot.cdb_result <- function(x, file = NULL, kind = NULL, ...) {
  if (is.null(attr(x, "origin")) && is.null(file) && is.null(kind)) {
    return(graphics::plot(as.data.frame(x), ...))
  }
  if (...length()) refuse("This plot takes only file and kind. For R's own, use as.data.frame().")
  if (!is.null(file)) file <- path.expand(need_string(file, "file"))
  if (!is.null(kind)) kind <- need_string(kind, "kind")
  drawn <- ask("plot", result = result_parts(x), file = file, kind = kind)
  for (note in drawn$notes) warning(note, call. = FALSE)
  if (is.null(file)) {
    size <- dim(drawn$image)
    before <- graphics::par(mar = c(0, 0, 0, 0))
    on.exit(graphics::par(before))
    graphics::plot.new()
    graphics::plot.window(c(0, size[2]), c(0, size[1]), xaxs = "i", yaxs = "i", asp = 1)
    graphics::rasterImage(drawn$image, 0, 0, size[2], size[1])
  }
  invisible(x)
}
