-- An id begins with its transaction's, since the numbers of a sequence commit out of order.
create table event (
  id numeric primary key,
  at timestamptz not null default now(),
  kind text not null,
  job bigint,
  part bigint,
  first_index bigint,
  tasks bigint,
  host text,
  detail text
);
create sequence event_number maxvalue 999999999 cycle owned by event.id;

-- Of the jobs that were purged.
create table past_usage (
  day date not null,
  owner name not null,
  application text not null,
  host text not null,
  attempts bigint not null,
  core_seconds float8 not null,
  cpu_seconds float8 not null,
  primary key (day, owner, application, host)
);
