-- Requirements and ranks. Agents evaluate them, once for each class; the store keeps the verdicts.

create or replace function needs_match(c class, a agent) returns boolean language sql immutable as $$
  select c.requirements <> '' or c.preference <> '' or a.is_choosy is true
         or c.folder <> '' and (c.machine, c.owner) is distinct from (a.machine, a.owner)
$$;

create or replace function wishes_of(c class) returns json language sql stable as $$
  select json_build_array(c.id, c.cores, c.memory, c.gpus, c.resources, c.hosts, c.requirements,
                          c.preference, c.attributes, c.owner, c.members, c.nice, c.folder, c.folder_mark, c.machine)
$$;

create or replace function record_matches(agent_id bigint, matches match[]) returns void language sql as $$
  insert into match select agent_id, class, allowed, job_preference, host_preference, now() from unnest(matches)
  on conflict (agent, class) do update set
    allowed = excluded.allowed, job_preference = excluded.job_preference,
    host_preference = excluded.host_preference, at = excluded.at
$$;

-- Whether an agent with room for the class ranks higher with it, or has yet to say.
create or replace function has_better_host(c class, mine match) returns boolean language sql stable as $$
  select exists (
    select from agent a left join match m on m.agent = a.id and m.class = c.id and m.at > now() - interval '15s'
    where a.ended_at is null and a.id <> mine.agent and serves(a, c.owner) and a.hungry and a.booking is null
      and a.heard_at > now() - interval '3s' and may_run_on(c, a) and how_many_fit(c, a.room) > 0
      and coalesce(m.allowed and m.job_preference > mine.job_preference, true))
$$;

create or replace function judge(c class, me agent, out may_take boolean, out must_ask boolean)
language plpgsql as $$
declare
  m match;
begin
  select * into m from match where agent = me.id and class = c.id and at > now() - interval '15s';
  must_ask := not found or m.at < now() - interval '5s';
  may_take := found and m.allowed and (c.preference = '' or not has_better_host(c, m));
end $$;
