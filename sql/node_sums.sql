-- One row per feature and node: its texts, hits and size. The arguments name three tables:
--   feature_table (feature, baseline)
--   unit_table (baseline, node, size): one row per text with size > 0
--   cell_table (feature, node, size, hits): one row per text with hits > 0
create or replace macro node_sums(feature_table, unit_table, cell_table) as table
with nodes as not materialized (
    select baseline, node, count(*) as texts, sum(size)::bigint as size
    from query_table(unit_table)
    group by baseline, node
),

-- A union and not a join, so that any filter on feature reaches the counts.
parts as not materialized (
    select counted.feature, nodes.node, nodes.texts, nodes.size, null as hits, null as rate
    from query_table(feature_table) as counted
    inner join nodes on counted.baseline = nodes.baseline
    union all
    select feature, node, null, null, hits, hits / size from query_table(cell_table)
)

select
    feature,
    node,
    max(texts) as texts,
    count(hits) as texts_with,
    coalesce(sum(hits), 0)::bigint as hits,
    max(size) as size,
    coalesce(fsum(rate), 0) / max(texts) as mean_rate
from parts
group by feature, node;
