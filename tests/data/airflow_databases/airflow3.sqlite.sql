CREATE TABLE "connection" ("conn_id" VARCHAR(250), "conn_type" VARCHAR(500), "description" VARCHAR(5000), "host" VARCHAR(500), "schema" VARCHAR(500), "login" TEXT, "port" INTEGER, "password" TEXT, "extra" TEXT, "is_encrypted" BOOLEAN, "is_extra_encrypted" BOOLEAN);
INSERT INTO "connection" VALUES
('warehouse', 'postgres', 'Sales', 'db.example', 'sales', 'etl', 5432, 'gAAAAABrNhAA-tNtwUF4do0tZerB_yKN2dMJ5Ympqp8tln3UckE3CbqYBaVKag_gIRC0T4F3xgz_VL-7ZGhhH1A10VGskBO7uw==', 'gAAAAABrNhAAAH-kQxwtqoTxvXtPW1P3BFBM76-MzDx-hpH_ZBYh3TEHKlrcfFlKgG7d3j31-73QBPNJ1Hk0IzYS0YjQSN0JLLcKNwqBfu957hDVEqIByhc=', 1, 1),
('plain', 'http', NULL, 'api.example', '', 'me', NULL, 'in-the-clear', NULL, 0, 0);
CREATE TABLE "variable" ("key" VARCHAR(250), "val" TEXT, "description" TEXT, "is_encrypted" BOOLEAN);
INSERT INTO "variable" VALUES
('api_token', 'gAAAAABrNhANRmd7Q2u-4rfUkmaXi0bw6Xt9YOrG6kyxPAKEoMOBVttBbdj7H0QlaoOaA9hmuj5Vn4OygKDWM5BKhpfxbS9kJA==', 'For the shop', 1),
('regions', 'gAAAAABrNhAV-g8wVHGkW3kNFxyg_DlNRmdeEu2wASwAa6s8CCPMj1FkJRO65Vq6FXMkhlsQGdMqn5qrY-GaKhARSrVFWXcEbhtuejliqRrM-cIFYu6LvwM=', NULL, 1),
('empty', 'gAAAAABrNhAjsmwU1qWK9kO5gRSP-MK6D3wIekimIeq4Xmice-UBiP3eB-xqrromYN1OES9vnzafeSzCnlC-8yfpB21kA6n9XQ==', NULL, 1);
CREATE TABLE "slot_pool" ("pool" VARCHAR(256), "slots" INTEGER, "description" TEXT, "include_deferred" BOOLEAN);
INSERT INTO "slot_pool" VALUES
('default_pool', 128, 'Default pool', 0),
('narrow', 2, 'Two at a time', 1),
('boundless', -1, '', 0);
CREATE TABLE "dag" ("dag_id" VARCHAR(250), "is_paused" BOOLEAN);
INSERT INTO "dag" VALUES
('latest', 0),
('resting', 1),
('broken', 0),
('nightly', 0),
('by_hand', 0),
('once', 0),
('spaced', 0),
('stuck', 0);
CREATE TABLE "job" ("state" VARCHAR(20), "job_type" VARCHAR(30), "latest_heartbeat" TIMESTAMP);
INSERT INTO "job" VALUES
('running', 'SchedulerJob', '2026-12-31 08:23:06.482418');
CREATE TABLE "dag_run" ("id" INTEGER, "dag_id" VARCHAR(250), "queued_at" TIMESTAMP, "logical_date" TIMESTAMP, "start_date" TIMESTAMP, "end_date" TIMESTAMP, "state" VARCHAR(50), "run_id" VARCHAR(250), "run_type" VARCHAR(50), "conf" JSON, "data_interval_start" TIMESTAMP, "data_interval_end" TIMESTAMP, "run_after" TIMESTAMP);
INSERT INTO "dag_run" VALUES
(1, 'by_hand', '2026-12-31 08:21:01.659339', NULL, '2026-12-31 08:22:10.289566', '2026-12-31 08:22:40.589440', 'success', 'undated', 'manual', '{"password": "hunter2", "n": 1}', NULL, NULL, '2026-12-31 08:21:01.585744'),
(2, 'by_hand', '2026-12-31 08:21:16.208956', '2024-03-09 00:00:00.000000', '2026-12-31 08:22:10.290662', '2026-12-31 08:22:42.727747', 'success', 'manual__2026-12-31T08:21:16.190033+00:00', 'manual', '{}', '2026-12-31 08:21:16.190033', '2026-12-31 08:21:16.190033', '2026-12-31 08:21:16.190033'),
(3, 'resting', '2026-12-31 08:21:23.842500', NULL, NULL, NULL, 'queued', 'held', 'manual', '{}', NULL, NULL, '2026-12-31 08:21:23.795616'),
(4, 'nightly', '2026-12-31 08:22:09.811323', '2024-03-01 00:00:00.000000', '2026-12-31 08:22:10.240877', '2026-12-31 08:22:52.289704', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', '{}', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000'),
(5, 'latest', '2026-12-31 08:22:09.961519', '2026-12-31 00:00:00.000000', '2026-12-31 08:22:10.265815', '2026-12-31 08:22:44.292384', 'success', 'scheduled__2026-12-31T00:00:00+00:00', 'scheduled', '{}', '2026-12-31 00:00:00.000000', '2026-12-31 00:00:00.000000', '2026-12-31 00:00:00.000000'),
(6, 'once', '2026-12-31 08:22:10.007070', '2024-03-01 00:00:00.000000', '2026-12-31 08:22:10.256906', '2026-12-31 08:22:42.596553', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', '{}', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000'),
(7, 'spaced', '2026-12-31 08:22:10.043789', '2026-12-31 08:20:24.168908', '2026-12-31 08:22:10.278829', '2026-12-31 08:22:44.444641', 'success', 'scheduled__2026-12-31T08:20:24.168908+00:00', 'scheduled', '{}', '2026-12-31 08:20:24.168908', '2026-12-31 08:20:24.168908', '2026-12-31 08:20:24.168908'),
(8, 'broken', '2026-12-31 08:22:10.096287', '2024-03-01 00:00:00.000000', '2026-12-31 08:22:10.225000', '2026-12-31 08:22:47.004079', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', '{}', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000'),
(9, 'broken', '2026-12-31 08:22:11.310424', '2024-03-02 00:00:00.000000', '2026-12-31 08:22:11.628484', '2026-12-31 08:22:52.138536', 'success', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', '{}', '2024-03-02 00:00:00.000000', '2024-03-02 00:00:00.000000', '2024-03-02 00:00:00.000000'),
(10, 'nightly', '2026-12-31 08:22:11.442877', '2024-03-02 00:00:00.000000', '2026-12-31 08:22:11.630451', '2026-12-31 08:22:59.164607', 'success', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', '{}', '2024-03-02 00:00:00.000000', '2024-03-02 00:00:00.000000', '2024-03-02 00:00:00.000000'),
(11, 'broken', '2026-12-31 08:22:13.061438', '2024-03-03 00:00:00.000000', '2026-12-31 08:22:13.176767', '2026-12-31 08:23:01.017608', 'failed', 'scheduled__2024-03-03T00:00:00+00:00', 'scheduled', '{}', '2024-03-03 00:00:00.000000', '2024-03-03 00:00:00.000000', '2024-03-03 00:00:00.000000'),
(12, 'nightly', '2026-12-31 08:22:13.102920', '2024-03-03 00:00:00.000000', '2026-12-31 08:22:13.178051', '2026-12-31 08:23:01.060588', 'success', 'scheduled__2024-03-03T00:00:00+00:00', 'scheduled', '{}', '2024-03-03 00:00:00.000000', '2024-03-03 00:00:00.000000', '2024-03-03 00:00:00.000000'),
(13, 'stuck', '2026-12-31 08:23:02.909729', '2024-03-01 00:00:00.000000', '2026-12-31 08:23:02.973527', '2026-12-31 08:23:07.974781', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', '{}', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000', '2024-03-01 00:00:00.000000'),
(14, 'stuck', '2026-12-31 08:23:09.143424', '2024-03-02 00:00:00.000000', '2026-12-31 08:23:09.233221', NULL, 'running', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', '{}', '2024-03-02 00:00:00.000000', '2024-03-02 00:00:00.000000', '2024-03-02 00:00:00.000000');
CREATE TABLE "task_instance" ("task_id" VARCHAR(250), "dag_id" VARCHAR(250), "run_id" VARCHAR(250), "map_index" INTEGER, "start_date" TIMESTAMP, "end_date" TIMESTAMP, "state" VARCHAR(20), "try_number" INTEGER, "operator" VARCHAR(1000));
INSERT INTO "task_instance" VALUES
('work', 'by_hand', 'undated', -1, '2026-12-31 08:22:12.664560', '2026-12-31 08:22:38.511078', 'success', 1, '_PythonDecoratedOperator'),
('work', 'by_hand', 'manual__2026-12-31T08:21:16.190033+00:00', -1, '2026-12-31 08:22:40.035246', '2026-12-31 08:22:41.795480', 'success', 1, '_PythonDecoratedOperator'),
('work', 'resting', 'held', -1, NULL, NULL, NULL, 0, '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:22:12.699721', '2026-12-31 08:22:38.984554', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', 0, '2026-12-31 08:22:44.291128', '2026-12-31 08:22:46.069493', 'success', 1, '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:22:49.817014', '2026-12-31 08:22:51.602564', 'success', 1, '_PythonDecoratedOperator'),
('work', 'latest', 'scheduled__2026-12-31T00:00:00+00:00', -1, '2026-12-31 08:22:41.271267', '2026-12-31 08:22:42.816214', 'success', 1, '_PythonDecoratedOperator'),
('work', 'once', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:22:39.229786', '2026-12-31 08:22:40.891506', 'success', 1, '_PythonDecoratedOperator'),
('work', 'spaced', 'scheduled__2026-12-31T08:20:24.168908+00:00', -1, '2026-12-31 08:22:42.138129', '2026-12-31 08:22:43.001240', 'success', 1, '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:22:12.396176', '2026-12-31 08:22:38.114335', 'success', 1, '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:22:43.063368', '2026-12-31 08:22:44.346551', 'success', 1, '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:22:38.531172', '2026-12-31 08:22:39.861593', 'skipped', 1, '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:22:45.071840', '2026-12-31 08:22:46.362901', 'success', 1, '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:22:50.034529', '2026-12-31 08:22:51.551136', 'success', 1, '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:22:46.416544', '2026-12-31 08:22:47.593809', 'skipped', 1, '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:22:43.298368', '2026-12-31 08:22:44.692066', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', 0, '2026-12-31 08:22:47.415650', '2026-12-31 08:22:49.379634', 'success', 1, '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:22:57.929332', '2026-12-31 08:22:58.811977', 'success', 1, '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:22:58.596594', '2026-12-31 08:22:59.396308', 'failed', 2, '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:22:59.644796', '2026-12-31 08:22:59.644796', 'upstream_failed', 0, '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:22:51.841960', '2026-12-31 08:22:57.724791', 'skipped', 1, '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:22:47.390816', '2026-12-31 08:22:49.340851', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', 0, '2026-12-31 08:22:57.086132', '2026-12-31 08:22:58.165191', 'success', 1, '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', -1, '2026-12-31 08:22:59.390892', '2026-12-31 08:23:00.288159', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', 1, '2026-12-31 08:22:44.795466', '2026-12-31 08:22:46.287643', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', 1, '2026-12-31 08:22:47.937004', '2026-12-31 08:22:49.642276', 'success', 1, '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', 1, '2026-12-31 08:22:57.138433', '2026-12-31 08:22:58.354524', 'success', 1, '_PythonDecoratedOperator'),
('work', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:23:03.143493', '2026-12-31 08:23:03.858451', 'success', 1, '_PythonDecoratedOperator'),
('linger', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:23:04.793697', '2026-12-31 08:23:05.596140', 'success', 1, '_PythonDecoratedOperator'),
('work__1', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', -1, '2026-12-31 08:23:06.390332', '2026-12-31 08:23:07.159113', 'success', 1, '_PythonDecoratedOperator'),
('work', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:23:09.491083', '2026-12-31 08:23:10.507091', 'success', 1, '_PythonDecoratedOperator'),
('linger', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', -1, '2026-12-31 08:23:11.320771', NULL, 'running', 1, '_PythonDecoratedOperator'),
('work__1', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', -1, NULL, NULL, NULL, 0, '_PythonDecoratedOperator');
