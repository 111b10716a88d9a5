CREATE TABLE "connection" ("conn_id" VARCHAR(250), "conn_type" VARCHAR(500), "description" VARCHAR(5000), "host" VARCHAR(500), "schema" VARCHAR(500), "login" TEXT, "password" TEXT, "port" INTEGER, "is_encrypted" BOOLEAN, "is_extra_encrypted" BOOLEAN, "extra" TEXT);
INSERT INTO "connection" VALUES
('warehouse', 'postgres', 'Sales', 'db.example', 'sales', 'etl', 'gAAAAABrNg3oFJCtUDr9vMGNISefkBFPyunAblDQ9fcpVOotYoDQ304mFYe_AhjE5nGojUjCi4t06mZmlp5mn81m-sPdjLkNaA==', 5432, 1, 1, 'gAAAAABrNg3oXLutWilcWsBecdXOxe9pT2xIqs9AjCX6dKbnzvIHrJkbQlCT2-ni84PdvPsvFcdy2kweLMqufa0KTKnKnlaQBbs4ZmxFemrlANLU84Nz_34='),
('plain', 'http', NULL, 'api.example', '', 'me', 'in-the-clear', NULL, 0, 0, NULL);
CREATE TABLE "variable" ("key" VARCHAR(250), "val" TEXT, "description" TEXT, "is_encrypted" BOOLEAN);
INSERT INTO "variable" VALUES
('api_token', 'gAAAAABrNg38ZEpIYASc5qw9u7Ncvpf8ECzDpWuWStkjB-BDEv3sGGJk7lkoqBvsyL0MrBM4DnZjBoslBITUKBWP4W-RlwTVAA==', 'For the shop', 1),
('regions', 'gAAAAABrNg4J1bG4Xq__QlaslG90U8oVpFXAqUWJawT7Dl921wyhF3QUqVWdiJvO1Y9Prb1Zy_6CX2F1G_rEMI_jAWTfs4hN_y-XovOuRYUyDERASYxukGU=', NULL, 1),
('empty', 'gAAAAABrNg4Y2GU9ddp0KGA3FiaVVnadJveJSUy6qhjLeIrrlSykRELGV_XIO_OcnVzr5_UZojEj0Q3dsGrTuKaH1OutRJ97tg==', NULL, 1);
CREATE TABLE "slot_pool" ("pool" VARCHAR(256), "slots" INTEGER, "description" TEXT, "include_deferred" BOOLEAN);
INSERT INTO "slot_pool" VALUES
('default_pool', 128, 'Default pool', 0),
('narrow', 2, 'Two at a time', 1),
('boundless', -1, '', 0);
CREATE TABLE "dag" ("dag_id" VARCHAR(250), "is_paused" BOOLEAN);
INSERT INTO "dag" VALUES
('broken', 0),
('nightly', 0),
('once', 0),
('resting', 1),
('stuck', 0),
('by_hand', 0),
('spaced', 0),
('latest', 0);
CREATE TABLE "job" ("state" VARCHAR(20), "job_type" VARCHAR(30), "latest_heartbeat" TIMESTAMP);
INSERT INTO "job" VALUES
('running', 'SchedulerJob', '2026-12-31 08:17:25.297200'),
('success', 'LocalTaskJob', '2026-12-31 08:13:24.994802'),
('success', 'LocalTaskJob', '2026-12-31 08:13:32.164180'),
('success', 'LocalTaskJob', '2026-12-31 08:13:38.552973'),
('success', 'LocalTaskJob', '2026-12-31 08:13:43.134329'),
('success', 'LocalTaskJob', '2026-12-31 08:13:47.374436'),
('success', 'LocalTaskJob', '2026-12-31 08:13:51.539146'),
('success', 'LocalTaskJob', '2026-12-31 08:13:58.415295'),
('success', 'LocalTaskJob', '2026-12-31 08:14:04.798161'),
('success', 'LocalTaskJob', '2026-12-31 08:14:10.334170'),
('success', 'LocalTaskJob', '2026-12-31 08:14:16.405628'),
('success', 'LocalTaskJob', '2026-12-31 08:14:22.669940'),
('success', 'LocalTaskJob', '2026-12-31 08:14:29.362913'),
('success', 'LocalTaskJob', '2026-12-31 08:14:41.613475'),
('success', 'LocalTaskJob', '2026-12-31 08:14:50.594109'),
('success', 'LocalTaskJob', '2026-12-31 08:14:59.875846'),
('success', 'LocalTaskJob', '2026-12-31 08:15:09.190866'),
('success', 'LocalTaskJob', '2026-12-31 08:15:16.207619'),
('success', 'LocalTaskJob', '2026-12-31 08:15:25.610928'),
('success', 'LocalTaskJob', '2026-12-31 08:15:38.255682'),
('success', 'LocalTaskJob', '2026-12-31 08:15:47.551608'),
('success', 'LocalTaskJob', '2026-12-31 08:15:59.069305'),
('success', 'LocalTaskJob', '2026-12-31 08:16:09.904612'),
('success', 'LocalTaskJob', '2026-12-31 08:16:20.018921'),
('success', 'LocalTaskJob', '2026-12-31 08:16:29.405379'),
('success', 'LocalTaskJob', '2026-12-31 08:16:40.173837'),
('success', 'LocalTaskJob', '2026-12-31 08:16:48.590842'),
('success', 'LocalTaskJob', '2026-12-31 08:16:57.157423'),
('success', 'LocalTaskJob', '2026-12-31 08:17:05.263298'),
('success', 'LocalTaskJob', '2026-12-31 08:17:14.767429'),
('success', 'LocalTaskJob', '2026-12-31 08:17:22.837015'),
('running', 'LocalTaskJob', '2026-12-31 08:17:31.012516');
CREATE TABLE "dag_run" ("id" INTEGER, "dag_id" VARCHAR(250), "queued_at" TIMESTAMP, "execution_date" TIMESTAMP, "start_date" TIMESTAMP, "end_date" TIMESTAMP, "state" VARCHAR(50), "run_id" VARCHAR(250), "run_type" VARCHAR(50), "conf" BLOB, "data_interval_start" TIMESTAMP, "data_interval_end" TIMESTAMP);
INSERT INTO "dag_run" VALUES
(1, 'by_hand', '2026-12-31 08:12:32.492004', '2026-12-31 08:12:32.000000', '2026-12-31 08:13:17.324714', '2026-12-31 08:16:50.896298', 'success', 'undated', 'manual', X'80059520000000000000007D94288C0870617373776F7264948C0768756E74657232948C016E944B01752E', '2026-12-31 08:12:32.000000', '2026-12-31 08:12:32.000000'),
(2, 'by_hand', '2026-12-31 08:12:47.759549', '2024-03-09 00:00:00.000000', '2026-12-31 08:13:17.315841', '2026-12-31 08:16:04.910559', 'success', 'manual__2024-03-09T00:00:00+00:00', 'manual', X'80057D942E', '2024-03-09 00:00:00.000000', '2024-03-09 00:00:00.000000'),
(3, 'resting', '2026-12-31 08:12:59.692368', '2026-12-31 08:12:59.000000', NULL, NULL, 'queued', 'held', 'manual', X'80057D942E', '2026-12-30 00:00:00.000000', '2026-12-31 00:00:00.000000'),
(4, 'once', '2026-12-31 08:13:16.699442', '2024-03-01 00:00:00.000000', '2026-12-31 08:13:17.313974', '2026-12-31 08:13:40.282844', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000'),
(5, 'broken', '2026-12-31 08:13:17.162637', '2024-03-01 00:00:00.000000', '2026-12-31 08:13:17.313267', '2026-12-31 08:15:30.017653', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-01 00:00:00.000000', '2024-03-02 00:00:00.000000'),
(6, 'latest', '2026-12-31 08:13:17.199619', '2026-12-30 00:00:00.000000', '2026-12-31 08:13:17.324126', '2026-12-31 08:16:32.245278', 'success', 'scheduled__2026-12-30T00:00:00+00:00', 'scheduled', X'80057D942E', '2026-12-30 00:00:00.000000', '2026-12-31 00:00:00.000000'),
(7, 'spaced', '2026-12-31 08:13:17.223318', '2026-12-31 00:00:00.000000', '2026-12-31 08:13:17.324461', '2026-12-31 08:16:50.858725', 'success', 'scheduled__2026-12-31T00:00:00+00:00', 'scheduled', X'80057D942E', '2026-12-31 00:00:00.000000', '2026-12-31 07:00:00.000000'),
(8, 'nightly', '2026-12-31 08:13:17.243465', '2024-03-01 00:00:00.000000', '2026-12-31 08:13:17.313666', '2026-12-31 08:15:30.063073', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-01 00:00:00.000000', '2024-03-02 00:00:00.000000'),
(9, 'nightly', '2026-12-31 08:13:40.102232', '2024-03-02 00:00:00.000000', '2026-12-31 08:13:40.182836', '2026-12-31 08:16:04.864892', 'success', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-02 00:00:00.000000', '2024-03-03 00:00:00.000000'),
(10, 'broken', '2026-12-31 08:13:40.123340', '2024-03-02 00:00:00.000000', '2026-12-31 08:13:40.181827', '2026-12-31 08:16:04.813614', 'success', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-02 00:00:00.000000', '2024-03-03 00:00:00.000000'),
(11, 'broken', '2026-12-31 08:13:53.138825', '2024-03-03 00:00:00.000000', '2026-12-31 08:13:53.192629', '2026-12-31 08:16:32.194403', 'failed', 'scheduled__2024-03-03T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-03 00:00:00.000000', '2024-03-04 00:00:00.000000'),
(12, 'nightly', '2026-12-31 08:13:53.149812', '2024-03-03 00:00:00.000000', '2026-12-31 08:13:53.193651', '2026-12-31 08:16:32.211687', 'success', 'scheduled__2024-03-03T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-03 00:00:00.000000', '2024-03-04 00:00:00.000000'),
(13, 'stuck', '2026-12-31 08:16:52.002687', '2024-03-01 00:00:00.000000', '2026-12-31 08:16:52.046634', '2026-12-31 08:17:16.630829', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-01 00:00:00.000000', '2024-03-02 00:00:00.000000'),
(14, 'stuck', '2026-12-31 08:17:17.694386', '2024-03-02 00:00:00.000000', '2026-12-31 08:17:17.741661', NULL, 'running', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', X'80057D942E', '2024-03-02 00:00:00.000000', '2024-03-03 00:00:00.000000');
CREATE TABLE "task_instance" ("task_id" VARCHAR(250), "dag_id" VARCHAR(250), "run_id" VARCHAR(250), "map_index" INTEGER, "start_date" TIMESTAMP, "end_date" TIMESTAMP, "state" VARCHAR(20), "try_number" INTEGER, "operator" VARCHAR(1000));
INSERT INTO "task_instance" VALUES
('work', 'by_hand', 'undated', -1, '2026-12-31 08:16:48.731368', '2026-12-31 08:16:49.103704', 'success', 1, '_PythonDecoratedOperator'),
('work', 'by_hand', 'manual__2024-03-09T00:00:00+00:00', -1, '2026-12-31 08:15:59.423657', '2026-12-31 08:16:00.512103', 'success', 1, '_PythonDecoratedOperator'),
('work', 'once', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:13:38.745926', '2026-12-31 08:13:39.227525', 'success', 1, '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:13:32.272252', '2026-12-31 08:13:32.525769', 'success', 1, '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:14:29.540414', '2026-12-31 08:14:30.199835', 'success', 1, '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:15:09.361216', '2026-12-31 08:15:09.888887', 'skipped', 1, '_PythonDecoratedOperator'),
('work', 'latest', 'scheduled__2026-12-30T00:00:00+00:00', -1, '2026-12-31 08:16:29.589898', '2026-12-31 08:16:30.283571', 'success', 1, '_PythonDecoratedOperator'),
('work', 'spaced', 'scheduled__2026-12-31T00:00:00+00:00', -1, '2026-12-31 08:16:40.396745', '2026-12-31 08:16:40.978775', 'success', 1, '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:13:25.207444', '2026-12-31 08:13:25.823108', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', 0, '2026-12-31 08:13:47.484416', '2026-12-31 08:13:47.767811', 'success', 1, '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:15:16.452442', '2026-12-31 08:15:17.243144', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', 1, '2026-12-31 08:13:51.613086', '2026-12-31 08:13:51.828719', 'success', 1, '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:13:43.270472', '2026-12-31 08:13:43.670483', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', 0, '2026-12-31 08:14:10.545234', '2026-12-31 08:14:10.916050', 'success', 1, '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:15:38.623260', '2026-12-31 08:15:39.157041', 'success', 1, '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:14:04.978467', '2026-12-31 08:14:05.579435', 'success', 1, '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:15:25.916338', '2026-12-31 08:15:26.493681', 'success', 1, '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:15:47.803466', '2026-12-31 08:15:48.545196', 'skipped', 1, '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:14:41.835132', '2026-12-31 08:14:42.410950', 'failed', 2, '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:14:42.554800', '2026-12-31 08:14:42.554800', 'upstream_failed', 0, '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:16:10.153511', '2026-12-31 08:16:10.730672', 'skipped', 1, '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:13:58.548359', '2026-12-31 08:13:59.150476', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', 0, '2026-12-31 08:14:50.794394', '2026-12-31 08:14:51.376238', 'success', 1, '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:16:20.261594', '2026-12-31 08:16:20.792427', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', 1, '2026-12-31 08:14:16.531983', '2026-12-31 08:14:17.055986', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', 1, '2026-12-31 08:15:00.071692', '2026-12-31 08:15:00.951269', 'success', 1, '_PythonDecoratedOperator'),
('work', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:16:57.317174', '2026-12-31 08:16:57.929249', 'success', 1, '_PythonDecoratedOperator'),
('linger', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:17:05.486612', '2026-12-31 08:17:06.086897', 'success', 1, '_PythonDecoratedOperator'),
('work__1', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:17:14.925327', '2026-12-31 08:17:15.454025', 'success', 1, '_PythonDecoratedOperator'),
('work', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:17:23.053327', '2026-12-31 08:17:23.647280', 'success', 1, '_PythonDecoratedOperator'),
('linger', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:17:31.099535', NULL, 'running', 1, '_PythonDecoratedOperator'),
('work__1', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', -1, NULL, NULL, NULL, 0, '_PythonDecoratedOperator');
