\name{corpdb-package}
\alias{corpdb-package}
\alias{corpdb}
\alias{cdb_stop}
\title{Corpus statistics that allow for sampling by text}
\description{
Start with \code{\link{cdb_open}}, \code{\link{cdb_import}} and \code{\link{cdb_rate}}. Each command
of the corpdb program is a function here, with the same options, and returns a data frame: see
\code{\link{cdb_result}}.

The first call starts one corpdb process, which does all the computing and ends with R.
\code{cdb_stop} ends it sooner, to free its memory; the next call starts another.
}
\usage{
cdb_stop()
}
\section{Finding corpdb}{
The package uses the Python named by \code{options(corpdb.python)}, or else by the environment
variable \env{CORPDB_PYTHON}, or else the one that ran \command{corpdb install-r}. Failing those,
it looks for \command{corpdb} on the \env{PATH}.
}
\section{Errors}{
Every error has the class \code{corpdb_error}, and one of \code{corpdb_data_error},
\code{corpdb_usage_error} (with \code{corpdb_query_error} for a query), \code{corpdb_setup_error}
and \code{corpdb_internal_error}. Where a message names an option such as \option{--min-freq}, the
argument is \code{min_freq}.
}
\value{Nothing.}
\examples{
tryCatch(cdb_open("absent.duckdb"), corpdb_data_error = conditionMessage)
cdb_stop()
}
