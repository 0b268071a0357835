# Writes a made-up table of mixed columns, and Gower's distances among its rows: Rscript daisy.R
# The files here come from R 4.2.2 and cluster 2.1.4.
library(cluster)
set.seed(1)
rows <- 16
whole <- data.frame(
  age = round(runif(rows, 18, 80)),
  spend = round(rlnorm(rows, 4), 2),
  region = factor(sample(c("north", "south", "east", "west"), rows, TRUE)),
  size = ordered(sample(c("S", "M", "L"), rows, TRUE), c("S", "M", "L")),
  member = runif(rows) < 0.5,
  fee = 5
)
gapped <- whole
for (column in 1:5) gapped[sample(rows, 3), column] <- NA

tables <- list(whole = whole, gapped = gapped)
for (name in names(tables)) {
  table <- tables[[name]]
  write.csv(table, paste0(name, ".csv"), row.names = FALSE, na = "", quote = FALSE)
  # Without "symm", daisy would skip a flag that is false in both rows.
  gower <- function(weights) c(daisy(table, "gower", type = list(symm = 5), weights = weights))
  pairs <- data.frame(plain = gower(rep(1, 6)), weighted = gower(c(1, 2.5, 0.5, 1, 0, 3)))
  write.csv(pairs, paste0(name, ".distances.csv"), row.names = FALSE, quote = FALSE)
}
