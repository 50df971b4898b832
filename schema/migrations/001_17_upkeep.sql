-- Whenever one of these is vacuumed or analysed, every agent's connection plans its exchange anew,
-- which takes as long as ten exchanges. PostgreSQL's own thresholds are 50 and 1,000 rows.
alter table agent set (autovacuum_vacuum_threshold = 5000, autovacuum_analyze_threshold = 1000000);
alter table advert set (autovacuum_vacuum_threshold = 5000, autovacuum_analyze_threshold = 5000);
alter table job set (autovacuum_vacuum_threshold = 5000, autovacuum_analyze_threshold = 5000);
alter table span set (autovacuum_analyze_threshold = 5000);
alter table attempt set (autovacuum_vacuum_insert_threshold = 50000, autovacuum_analyze_threshold = 5000);
alter table event set (autovacuum_vacuum_insert_threshold = 50000, autovacuum_analyze_threshold = 5000);
alter table lesson set (autovacuum_vacuum_insert_threshold = 50000, autovacuum_analyze_threshold = 5000);
