-- Statistics that need Python, so they exist in `corpdb sql` and Corpus.sql only.
-- All but wallis_interval and critical_value are aggregates over one row per text or study.
create or replace macro robust_interval(hits, size, level := 0.95) as
corpdb_robust_interval(list(hits::double), list(size::double), level);

create or replace macro wallis_interval(texts, hits, size, weighted_variance, level := 0.95) as
corpdb_wallis_interval(texts, hits, size, weighted_variance, level);

create or replace macro pool_rates(hits, size, level := 0.95) as
corpdb_pool_rates(list(hits::double), list(size::double), level);

create or replace macro pool_estimates(estimate, se, level := 0.95) as
corpdb_pool_estimates(list(estimate::double), list(se::double), level);

create or replace macro critical_value(level := 0.95, df := null) as
corpdb_critical_value(level, df);
