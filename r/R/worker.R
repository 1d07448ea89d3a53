# The worker process. corpdb/rbridge/worker.py describes what goes through its pipes.

state <- new.env(parent = emptyenv())

how_to_install <- paste0(
  "Install corpdb for Python 3.11 or later, as its README says, and then run `corpdb install-r`. ",
  "Or name a Python that has corpdb in options(corpdb.python) or CORPDB_PYTHON."
)

worker_command <- function() {
  python <- getOption("corpdb.python", Sys.getenv("CORPDB_PYTHON"))
  recorded <- system.file("python", package = "corpdb")
  if (!nzchar(python) && nzchar(recorded)) python <- Filter(file.exists, readLines(recorded))
  named <- any(nzchar(python))
  wanted <- if (named) path.expand(python) else "corpdb"
  found <- if (named && file_exists(wanted)) wanted else unname(Sys.which(wanted))
  if (!nzchar(found)) {
    fail(paste0("The program ", wanted, " was not found. ", how_to_install), "corpdb_setup_error")
  }
  # -P keeps files in the working directory from passing for Python's modules.
  c(found, if (named) c("-P", "-X", "utf8", "-m", "corpdb"), "r-worker")
}

file_exists <- function(path) file.exists(path) && !dir.exists(path)

start_worker <- function() {
  command <- worker_command()
  # R's own libraries would be loaded in place of Python's.
  libraries <- Sys.getenv("LD_LIBRARY_PATH", NA)
  Sys.unsetenv("LD_LIBRARY_PATH")
  on.exit(if (!is.na(libraries)) Sys.setenv(LD_LIBRARY_PATH = libraries))
  state$log <- if (isatty(stderr())) "" else tempfile("corpdb-", tempdir(TRUE), ".log")
  state$owner <- Sys.getpid()
  state$answered <- FALSE
  # It needs no clean-up: it ends by itself when R's end of the pipe closes.
  state$worker <- tryCatch(
    processx::process$new(
      command[1], command[-1],
      stdin = "|", stdout = "|", stderr = state$log, encoding = "UTF-8",
      cleanup = FALSE, windows_detached_process = FALSE, windows_hide_window = TRUE
    ),
    error = function(error) {
      fail(paste(command[1], "cannot be run.", how_to_install), "corpdb_setup_error")
    }
  )
}

# A forked R, as in mclapply(), must not share its parent's pipes.
has_worker <- function() {
  identical(state$owner, Sys.getpid()) && !is.null(state$worker) && state$worker$is_alive()
}

worker_died <- function() {
  state$worker$wait(1000)
  said <- if (file_exists(state$log)) rev(readLines(state$log, warn = FALSE))[1] else NA
  what <- if (state$answered) {
    "corpdb stopped in the middle of the call, perhaps for lack of memory. The next call restarts it."
  } else {
    paste("corpdb could not be started.", how_to_install)
  }
  fail(
    paste(c(what, said[!is.na(said)]), collapse = "\n"),
    if (state$answered) "corpdb_internal_error" else "corpdb_setup_error"
  )
}

send <- function(worker, request) {
  pipe <- worker$get_input_connection()
  pieces <- rawConnection(request)
  on.exit(close(pieces))
  piece <- c(writeBin(as.numeric(length(request)), raw()), readBin(pieces, "raw", 65536))
  while (length(piece)) {
    left <- tryCatch(processx::conn_write(pipe, piece), error = function(error) worker_died())
    if (length(left) == length(piece)) Sys.sleep(0.0002)
    piece <- if (length(left)) left else readBin(pieces, "raw", 65536)
  }
}

# The lines that have arrived, after a short wait for some; NULL if the worker is gone.
next_lines <- function(pipe) {
  lines <- processx::conn_read_lines(pipe)
  if (length(lines)) {
    return(lines)
  }
  processx::poll(list(pipe), 200)
  if (processx::conn_is_incomplete(pipe)) processx::conn_read_lines(pipe)
}

receive <- function(worker) {
  pipe <- worker$get_output_connection()
  pieces <- list()
  repeat {
    lines <- next_lines(pipe)
    if (is.null(lines)) worker_died()
    for (line in lines) {
      if (!nzchar(line)) {
        return(do.call(c, pieces))
      }
      pieces[[length(pieces) + 1]] <- processx::base64_decode(charToRaw(line))
    }
  }
}

# Stop the call in hand, and wait until it has rolled back and let go of its database.
abandon <- function(worker, patience) {
  settled <- FALSE
  on.exit(if (!settled) worker$kill())
  deadline <- Sys.time() + patience
  while (!settled && Sys.time() < deadline && worker$is_alive()) {
    worker$interrupt()
    settled <- "" %in% next_lines(worker$get_output_connection())
  }
}

through_worker <- function(request) {
  force(request)
  if (!has_worker()) start_worker()
  worker <- state$worker
  patience <- 0 # Half a request cannot be taken back.
  on.exit(abandon(worker, patience))
  send(worker, request)
  patience <- 5
  reply <- receive(worker)
  on.exit()
  state$answered <- TRUE
  reply
}

cdb_stop <- function() {
  if (has_worker()) {
    close(state$worker$get_input_connection())
    state$worker$wait(5000)
  }
  state$worker <- NULL
  invisible()
}

.onUnload <- function(libpath) cdb_stop()
