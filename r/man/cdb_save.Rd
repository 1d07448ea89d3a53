\name{cdb_save}
\alias{cdb_save}
\title{Keep a result as a table in the database}
\description{
The result's parameters go to the table \code{corpdb_results}. An earlier result of the same name
is replaced, but never any other table. A data frame that was changed in R is saved as it is, with
\code{modified} among its parameters.
}
\usage{
cdb_save(db, result, name)
}
\arguments{
\item{db}{A corpus, from \code{\link{cdb_open}}.}
\item{result}{A result, or any data frame.}
\item{name}{The table's name.}
}
\value{\code{result}, invisibly.}
\examples{
corpus <- cdb_example()
cdb_save(corpus, cdb_rate(corpus, "war", by = "century"), "war_rates")
cdb_sql(corpus, "select subcorpus, hits from war_rates")
}
