\name{cdb_open}
\alias{cdb_open}
\alias{cdb_example}
\title{Open a corpus}
\description{
\code{cdb_open} checks a corpus database and returns the object that the other functions take.
The file is locked only while a call runs, so there is nothing to close.

\code{cdb_example} opens a temporary copy of the demo corpus: the State of the Union addresses,
with the columns year, century, president, party and delivery.
}
\usage{
cdb_open(path, create = FALSE, memory = NULL, threads = NULL)

cdb_example()
}
\arguments{
\item{path}{The database file.}
\item{create}{Make an empty database if there is none.}
\item{memory}{The memory to work within, such as \code{"4GB"}. Default: 2GB.}
\item{threads}{The most threads to use. Default: one per core, up to 8.}
}
\value{A corpus.}
\examples{
corpus <- cdb_open(tempfile(fileext = ".duckdb"), create = TRUE)
cdb_import(corpus, c(first = "A short text.", second = "Another text."))
cdb_texts(corpus)
}
