-- One row per feature and node of the corpus's own hierarchy. Filter it by feature.
-- corpdb puts the names of the levels in place of the marker.
create or replace view genre_variances as
select feature, subcorpus, depth, texts, hits, size, weighted_variance, jackknife_variance
from variances_by([/* levels */]::varchar[]);
