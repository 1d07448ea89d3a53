# One command through the R package. The Python worker's memory is added to R's.

source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "job.R"))
library(corpdb)

r <- function(folder) {
  setwd(folder)
  db <- if (is.character(job$database)) list(cdb_open(job$database, create = job$create))
  table <- do.call(paste0("cdb_", gsub("[ -]", "_", job$command)), c(db, job$values))
  function() list(rows = nrow(table), hits = sum(as.numeric(table[["hits"]]), na.rm = TRUE))
}

serve(function() {
  status <- readLines(sprintf("/proc/%d/status", corpdb:::state$worker$get_pid()))
  list(worker_peak = as.numeric(gsub("\\D", "", grep("^VmHWM", status, value = TRUE))) * 1024 / 1e6)
})
