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

found as not materialized (
    select feature, node, count(*) as texts, sum(hits)::bigint as hits, fsum(hits / size) as rates
    from query_table(cell_table)
    group by feature, node
)

select
    counted.feature,
    counted.baseline,
    nodes.node,
    nodes.texts,
    coalesce(found.texts, 0) as texts_with,
    coalesce(found.hits, 0) as hits,
    nodes.size,
    coalesce(found.rates, 0) / nodes.texts as mean_rate
from query_table(feature_table) as counted
inner join nodes on counted.baseline = nodes.baseline
left join found on counted.feature = found.feature and nodes.node = found.node;
