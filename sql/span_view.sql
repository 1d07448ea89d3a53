-- One row per span (attribute is null), and one more for each of its attributes.
-- It covers the positions first_position to last_position of token_view.
create or replace view span_view as
with spans as (
    select element, null as attribute, null as value, text_id, start, length from corpdb_spans
    union all
    select element, attribute, value, text_id, start, length from corpdb_span_values
)
select
    ids.text,
    spans.element,
    spans.start + 1 as first_position,
    spans.start + spans.length as last_position,
    spans.attribute,
    spans.value
from spans
inner join corpdb_texts as ids on spans.text_id = ids.text_id;
