CREATE TABLE "connection" ("conn_id" VARCHAR(250), "conn_type" VARCHAR(500), "description" TEXT, "host" VARCHAR(500), "schema" VARCHAR(500), "login" TEXT, "port" INTEGER, "password" TEXT, "extra" TEXT, "is_encrypted" BOOLEAN, "is_extra_encrypted" BOOLEAN);
INSERT INTO "connection" VALUES
('warehouse', 'postgres', 'Sales', 'db.example', 'sales', 'etl', '5432', 'gAAAAABrNhAC3dl7_E4LkSJdjvgiuD9lPYP2eifBCphZPUA0L1Wdi1lhVFPlTqCss0jFOeRFL_KZNz6L1M5FM1vV6QrUXSHTUg==', 'gAAAAABrNhAC5PkIEfR9wqk8RhpKWL2V_3pDck8PItSONzS5UVKzZZ3AZZd6XZLXgaXqytGPHCAclmagUCUn0eHhbRUMJXB5XEPexgKHrwDeBHS7WH4DXrg=', 'true', 'true'),
('plain', 'http', NULL, 'api.example', '', 'me', NULL, 'in-the-clear', NULL, 'false', 'false');
CREATE TABLE "variable" ("key" VARCHAR(250), "val" TEXT, "description" TEXT, "is_encrypted" BOOLEAN);
INSERT INTO "variable" VALUES
('api_token', 'gAAAAABrNhAPBVZpwsefUSBVKCHj7qiFytswheMsGeYk9peZ3DxOIrbYyiDwwZYSm8xHxQyOMtJRzM8D8TGdnTWUnQKUQKxAiA==', 'For the shop', 'true'),
('regions', 'gAAAAABrNhAaNDd4yb0WsS8ihnpTeAdHooWMJern_BMtKveP5hAN5w-I4JXPF7VOKvPP_Xv9PIptoIpU27dlRWL-A4Jl5MspjegJZNRTAS-PgxbqUmiB_kQ=', NULL, 'true'),
('empty', 'gAAAAABrNhApuDE_VlIrOsNpqCpaP54Hq37orJU0pOqX4gX8vAE0PCKZL5ckmf9VzVX_V_fBHIhNqK6d9DIXWsU-bL02VKC9Xw==', NULL, 'true');
CREATE TABLE "slot_pool" ("pool" VARCHAR(256), "slots" INTEGER, "description" TEXT, "include_deferred" BOOLEAN);
INSERT INTO "slot_pool" VALUES
('default_pool', '128', 'Default pool', 'false'),
('narrow', '2', 'Two at a time', 'true'),
('boundless', '-1', '', 'false');
CREATE TABLE "dag" ("dag_id" VARCHAR(250), "is_paused" BOOLEAN);
INSERT INTO "dag" VALUES
('resting', 'true'),
('by_hand', 'false'),
('latest', 'false'),
('spaced', 'false'),
('once', 'false'),
('broken', 'false'),
('nightly', 'false'),
('stuck', 'false');
CREATE TABLE "job" ("state" VARCHAR(20), "job_type" VARCHAR(30), "latest_heartbeat" TIMESTAMP WITH TIME ZONE);
INSERT INTO "job" VALUES
('running', 'SchedulerJob', '2026-12-31 03:23:17.547645-05');
CREATE TABLE "dag_run" ("id" INTEGER, "dag_id" VARCHAR(250), "queued_at" TIMESTAMP WITH TIME ZONE, "logical_date" TIMESTAMP WITH TIME ZONE, "start_date" TIMESTAMP WITH TIME ZONE, "end_date" TIMESTAMP WITH TIME ZONE, "state" VARCHAR(50), "run_id" VARCHAR(250), "run_type" VARCHAR(50), "conf" JSONB, "data_interval_start" TIMESTAMP WITH TIME ZONE, "data_interval_end" TIMESTAMP WITH TIME ZONE, "run_after" TIMESTAMP WITH TIME ZONE);
INSERT INTO "dag_run" VALUES
('3', 'resting', '2026-12-31 03:21:31.074623-05', NULL, NULL, NULL, 'queued', 'held', 'manual', '{}', NULL, NULL, '2026-12-31 03:21:31.015135-05'),
('4', 'broken', '2026-12-31 03:22:20.661871-05', '2024-02-29 19:00:00-05', '2026-12-31 03:22:21.058452-05', '2026-12-31 03:23:01.285975-05', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', '{}', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05'),
('8', 'once', '2026-12-31 03:22:20.936578-05', '2024-02-29 19:00:00-05', '2026-12-31 03:22:21.067707-05', '2026-12-31 03:22:53.282542-05', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', '{}', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05'),
('11', 'broken', '2026-12-31 03:22:24.028536-05', '2024-03-02 19:00:00-05', '2026-12-31 03:22:24.184898-05', '2026-12-31 03:23:11.570722-05', 'failed', 'scheduled__2024-03-03T00:00:00+00:00', 'scheduled', '{}', '2024-03-02 19:00:00-05', '2024-03-02 19:00:00-05', '2024-03-02 19:00:00-05'),
('6', 'latest', '2026-12-31 03:22:20.827504-05', '2026-12-30 19:00:00-05', '2026-12-31 03:22:21.100619-05', '2026-12-31 03:22:51.915993-05', 'success', 'scheduled__2026-12-31T00:00:00+00:00', 'scheduled', '{}', '2026-12-30 19:00:00-05', '2026-12-30 19:00:00-05', '2026-12-30 19:00:00-05'),
('10', 'nightly', '2026-12-31 03:22:22.228582-05', '2024-03-01 19:00:00-05', '2026-12-31 03:22:22.444555-05', '2026-12-31 03:23:10.893058-05', 'success', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', '{}', '2024-03-01 19:00:00-05', '2024-03-01 19:00:00-05', '2024-03-01 19:00:00-05'),
('2', 'by_hand', '2026-12-31 03:21:21.422336-05', '2024-03-08 19:00:00-05', '2026-12-31 03:22:21.127582-05', '2026-12-31 03:22:52.173579-05', 'success', 'manual__2026-12-31T08:21:21.374481+00:00', 'manual', '{}', '2026-12-31 03:21:21.374481-05', '2026-12-31 03:21:21.374481-05', '2026-12-31 03:21:21.374481-05'),
('9', 'broken', '2026-12-31 03:22:22.096597-05', '2024-03-01 19:00:00-05', '2026-12-31 03:22:22.412528-05', '2026-12-31 03:23:04.988401-05', 'success', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', '{}', '2024-03-01 19:00:00-05', '2024-03-01 19:00:00-05', '2024-03-01 19:00:00-05'),
('5', 'nightly', '2026-12-31 03:22:20.774164-05', '2024-02-29 19:00:00-05', '2026-12-31 03:22:21.084771-05', '2026-12-31 03:23:05.107169-05', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', '{}', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05'),
('7', 'spaced', '2026-12-31 03:22:20.887933-05', '2026-12-31 03:20:29.705549-05', '2026-12-31 03:22:21.109775-05', '2026-12-31 03:22:53.37323-05', 'success', 'scheduled__2026-12-31T08:20:29.705549+00:00', 'scheduled', '{}', '2026-12-31 03:20:29.705549-05', '2026-12-31 03:20:29.705549-05', '2026-12-31 03:20:29.705549-05'),
('1', 'by_hand', '2026-12-31 03:21:11.740724-05', NULL, '2026-12-31 03:22:21.122521-05', '2026-12-31 03:22:53.397293-05', 'success', 'undated', 'manual', '{"n": 1, "password": "hunter2"}', NULL, NULL, '2026-12-31 03:21:11.671599-05'),
('14', 'stuck', '2026-12-31 03:23:20.322402-05', '2024-03-01 19:00:00-05', '2026-12-31 03:23:20.419506-05', NULL, 'running', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', '{}', '2024-03-01 19:00:00-05', '2024-03-01 19:00:00-05', '2024-03-01 19:00:00-05'),
('12', 'nightly', '2026-12-31 03:22:24.09521-05', '2024-03-02 19:00:00-05', '2026-12-31 03:22:24.196629-05', '2026-12-31 03:23:12.892915-05', 'success', 'scheduled__2024-03-03T00:00:00+00:00', 'scheduled', '{}', '2024-03-02 19:00:00-05', '2024-03-02 19:00:00-05', '2024-03-02 19:00:00-05'),
('13', 'stuck', '2026-12-31 03:23:14.028766-05', '2024-02-29 19:00:00-05', '2026-12-31 03:23:14.084806-05', '2026-12-31 03:23:19.113548-05', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', '{}', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05');
CREATE TABLE "task_instance" ("task_id" VARCHAR(250), "dag_id" VARCHAR(250), "run_id" VARCHAR(250), "map_index" INTEGER, "start_date" TIMESTAMP WITH TIME ZONE, "end_date" TIMESTAMP WITH TIME ZONE, "state" VARCHAR(20), "try_number" INTEGER, "operator" VARCHAR(1000));
INSERT INTO "task_instance" VALUES
('work', 'resting', 'held', '-1', NULL, NULL, NULL, '0', '_PythonDecoratedOperator'),
('work', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:23:14.23071-05', '2026-12-31 03:23:14.766755-05', 'success', '1', '_PythonDecoratedOperator'),
('linger', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:23:15.724995-05', '2026-12-31 03:23:16.404086-05', 'success', '1', '_PythonDecoratedOperator'),
('work__1', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:23:17.498609-05', '2026-12-31 03:23:18.26413-05', 'success', '1', '_PythonDecoratedOperator'),
('work__1', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', '-1', NULL, NULL, NULL, '0', '_PythonDecoratedOperator'),
('work', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:23:20.701851-05', '2026-12-31 03:23:21.669371-05', 'success', '1', '_PythonDecoratedOperator'),
('linger', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:23:23.064326-05', NULL, 'running', '1', '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:22:23.406423-05', '2026-12-31 03:22:48.830882-05', 'success', '1', '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:22:23.399109-05', '2026-12-31 03:22:49.421525-05', 'skipped', '1', '_PythonDecoratedOperator'),
('work', 'once', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:22:49.20922-05', '2026-12-31 03:22:50.605456-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:22:58.472573-05', '2026-12-31 03:22:59.76235-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:23:02.454312-05', '2026-12-31 03:23:04.151191-05', 'success', '1', '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:23:05.303102-05', '2026-12-31 03:23:06.108517-05', 'failed', '2', '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:23:06.462095-05', '2026-12-31 03:23:06.462095-05', 'upstream_failed', '0', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', '0', '2026-12-31 03:23:06.230507-05', '2026-12-31 03:23:07.018151-05', 'success', '1', '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:23:09.755731-05', '2026-12-31 03:23:10.907239-05', 'skipped', '1', '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:22:23.400643-05', '2026-12-31 03:22:49.43612-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:23:11.101483-05', '2026-12-31 03:23:11.865087-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'by_hand', 'manual__2026-12-31T08:21:21.374481+00:00', '-1', '2026-12-31 03:22:49.762966-05', '2026-12-31 03:22:51.201812-05', 'success', '1', '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:22:52.53154-05', '2026-12-31 03:22:53.304301-05', 'success', '1', '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:22:58.453724-05', '2026-12-31 03:22:59.571359-05', 'success', '1', '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:22:59.984542-05', '2026-12-31 03:23:01.016139-05', 'skipped', '1', '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:23:00.114591-05', '2026-12-31 03:23:01.170891-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', '0', '2026-12-31 03:23:01.181814-05', '2026-12-31 03:23:02.226029-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:23:03.138471-05', '2026-12-31 03:23:04.496457-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'latest', 'scheduled__2026-12-31T00:00:00+00:00', '-1', '2026-12-31 03:22:49.836279-05', '2026-12-31 03:22:51.332033-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', '1', '2026-12-31 03:23:07.197402-05', '2026-12-31 03:23:07.679805-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:23:09.538299-05', '2026-12-31 03:23:10.65348-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', '0', '2026-12-31 03:22:56.560231-05', '2026-12-31 03:22:57.256803-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', '1', '2026-12-31 03:22:57.79503-05', '2026-12-31 03:22:58.286053-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', '1', '2026-12-31 03:23:01.460529-05', '2026-12-31 03:23:02.72037-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'spaced', 'scheduled__2026-12-31T08:20:29.705549+00:00', '-1', '2026-12-31 03:22:50.903412-05', '2026-12-31 03:22:52.063783-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'by_hand', 'undated', '-1', '2026-12-31 03:22:51.510314-05', '2026-12-31 03:22:52.522868-05', 'success', '1', '_PythonDecoratedOperator');
