-- Writes the history of :times more jobs like the ended :job.
set search_path = faust;
create temporary table copies as select nextval('job_id') as id, nextval('attempt_id') as attempt from generate_series(1, :times);
insert into job select made.* from job j, copies c, jsonb_populate_record(j, jsonb_build_object('id', c.id, 'leader', c.id)) made where j.id = :job;
insert into span select made.* from span s, copies c, jsonb_populate_record(s, jsonb_build_object('job', c.id, 'last_attempt', c.attempt)) made where s.job = :job;
insert into attempt select made.* from attempt a, copies c, jsonb_populate_record(a, jsonb_build_object('job', c.id, 'id', c.attempt)) made where a.job = :job;
