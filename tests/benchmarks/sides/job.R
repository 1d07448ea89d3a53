# The protocol of job.py, for R.

job <- jsonlite::read_json("job.json", simplifyVector = TRUE, simplifyMatrix = FALSE)
reply <- file.path(getwd(), "reply.json")

texts <- function() {
  read.delim(
    file.path(job$kept, "texts.tsv"),
    quote = "", na.strings = character(), colClasses = "character", encoding = "UTF-8"
  )
}
keep <- function(value, name) saveRDS(value, file.path(job$index, name), compress = FALSE)
kept <- function(name) readRDS(file.path(job$index, name))
keyed <- function(keys, ...) lapply(list(...), function(x) as.list(setNames(as.numeric(x), keys)))
totals <- function(...) keyed("all", ...)

# G² of the tables with o11 of r1 and o21 of r2.
g2 <- function(o11, o21, r1, r2) {
  share <- (o11 + o21) / (r1 + r2)
  term <- function(o, e) o * log(pmax(o, 1e-300) / pmax(e, 1e-300))
  2 * (term(o11, r1 * share) + term(o21, r2 * share) +
    term(r1 - o11, r1 * (1 - share)) + term(r2 - o21, r2 * (1 - share)))
}

serve <- function(extra = function() NULL) {
  task <- get(job$task, globalenv())
  if (job$task == "index") {
    task()
    return(writeLines("{}", reply))
  }
  for (argument in job$arguments) {
    start <- Sys.time()
    answer <- task(argument)
    seconds <- as.numeric(Sys.time() - start, units = "secs")
  }
  found <- c(list(seconds = seconds, answer = answer()), extra())
  jsonlite::write_json(found, reply, auto_unbox = TRUE, digits = NA)
}
