\name{cdb_p_squared}
\alias{cdb_p_squared}
\title{p-squared from the p-values of many resamples}
\description{
The smallest p-value that resampling reaches with probability 1 - p, after Lijffijt and Säily.
It is never below one over the number of resamples.
}
\usage{
cdb_p_squared(p_values)
}
\arguments{
\item{p_values}{The p-values of one test on many resamples, or a matrix with a row per test.}
}
\value{A number for each test.}
\examples{
cdb_p_squared(c(0.179, 0.155, 0.152, 0.104, 0.096, 0.086, 0.078, 0.075, rep(0.001, 92)))
}
