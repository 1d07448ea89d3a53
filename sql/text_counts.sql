-- One row per feature and text, zeros included. Filter it by feature.
create or replace view text_counts as
with found as (
    select features.feature, counts.text_id, counts.hits
    from corpdb_counts as counts
    inner join features on counts.feature_id = features.feature_id
)
select ids.text, features.feature, coalesce(found.hits, 0) as hits, sizes.size
from features
inner join corpdb_sizes as sizes on features.baseline = sizes.baseline
inner join corpdb_texts as ids on sizes.text_id = ids.text_id
left join found on features.feature = found.feature and sizes.text_id = found.text_id;
