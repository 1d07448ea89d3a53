-- The bounds of Wilson's score interval for a rate p in n cases, at the critical value z.
create or replace macro wilson_bound(p, n, z) as case when n > 0 then
    (p::double + z::double ** 2 / (2 * n::double)
        + z::double * sqrt(p::double * (1 - p::double) / n + z::double ** 2 / (4 * n::double ** 2)))
    / (1 + z::double ** 2 / n)
end;

create or replace macro wilson_low(p, n, z) as
case when p = 0 and n > 0 then 0 else wilson_bound(p, n, -z) end;

create or replace macro wilson_high(p, n, z) as
case when p = 1 and n > 0 then 1 else wilson_bound(p, n, z) end;
