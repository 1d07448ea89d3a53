-- One row per text and depth: the node of the hierarchy that the text is in.
-- level_names is a list of metadata columns; a node is the list of their values so far.
create or replace macro text_nodes(level_names) as table
with as_text as (
    select text as corpdb_text, columns(*)::varchar from texts
),

text_values as (
    select
        corpdb_text as text,
        list_position(list_transform(level_names, lambda n: lower(n)), lower(corpdb_name)) as depth,
        coalesce(len(level_names), 0) as deepest,
        corpdb_value as value
    from as_text
    unpivot include nulls (corpdb_value for corpdb_name in (columns(* exclude (corpdb_text))))
),

paths as (
    select text, deepest, coalesce(list(value order by depth) filter (depth > 0), []) as path
    from text_values
    group by text, deepest
),

checked as (
    select
        text,
        path,
        case when len(path) = deepest then deepest
            else error('Not all of these are columns of texts: ' || level_names::varchar)
        end as deepest
    from paths
)

select ids.text_id, list_slice(checked.path, 1, depths.depth) as node
from checked
inner join corpdb_texts as ids on checked.text = ids.text
cross join unnest(range(checked.deepest + 1)) as depths (depth);
