-- One row per feature and node of the corpus's own hierarchy. Filter it by feature.
create or replace view genre_sums as
select feature, subcorpus, depth, texts, hits, size from genre_variances;
