\name{cdb_result}
\alias{cdb_result}
\alias{print.cdb_result}
\alias{plot.cdb_result}
\title{Results, and how they print and plot}
\description{
A result is a data frame with three attributes: \code{info} (the analysis, its parameters and
corpdb's version), \code{notes} (what its reader should know) and \code{details} (further tables,
such as the band of a trend). Counts are doubles, so they stay exact beyond R's integers.

\code{print} shows the rounded table of the command line, and the notes. A result that has been
subsetted or changed prints as a plain data frame, as does \code{as.data.frame(x)}.

\code{plot} draws corpdb's figure. A figure of the table's rows can also be drawn from some of them.
}
\usage{
\method{print}{cdb_result}(x, ...)

\method{plot}{cdb_result}(x, file = NULL, kind = NULL, ...)
}
\arguments{
\item{x}{A result.}
\item{file}{A .png, .svg or .pdf file to write. By default the figure is drawn on the current
device, as an image.}
\item{kind}{Which figure to draw; each function's page lists its kinds. Default: the first.}
\item{...}{For \code{print}, arguments of \code{\link{print.data.frame}}, which then does the
printing.}
}
\value{\code{x}, invisibly.}
\examples{
rates <- cdb_rate(cdb_example(), "war", by = "century", per = 1000)
attr(rates, "info")$method
rates[c("subcorpus", "estimate", "conf_low", "conf_high")]
plot(rates, file = tempfile(fileext = ".svg"))
}
