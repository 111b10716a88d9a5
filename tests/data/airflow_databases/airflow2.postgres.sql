CREATE TABLE "connection" ("conn_id" VARCHAR(250), "conn_type" VARCHAR(500), "description" TEXT, "host" VARCHAR(500), "schema" VARCHAR(500), "login" TEXT, "password" TEXT, "port" INTEGER, "is_encrypted" BOOLEAN, "is_extra_encrypted" BOOLEAN, "extra" TEXT);
INSERT INTO "connection" VALUES
('warehouse', 'postgres', 'Sales', 'db.example', 'sales', 'etl', 'gAAAAABrNg3m9A8th7RKLbeFY_CxVI_F9mlaTB1mVavic4UdEVP8E_AfFjAGgsGJbUJ3TbJPPc0yXho97j3y69rPtdObpJs2Gw==', '5432', 'true', 'true', 'gAAAAABrNg3mCkX9KnqktJF2sNopiJk3czxG0sQUpx5lRmQ7SllkitunEe45YE3xYYnqaJz7yTMWejEk2UB2o9_vp43JW8nRA_9-VD18uH0x3RM5Ka_wnb4='),
('plain', 'http', NULL, 'api.example', '', 'me', 'in-the-clear', NULL, 'false', 'false', NULL);
CREATE TABLE "variable" ("key" VARCHAR(250), "val" TEXT, "description" TEXT, "is_encrypted" BOOLEAN);
INSERT INTO "variable" VALUES
('api_token', 'gAAAAABrNg35JzWhJg1YKRCEbKKIV14vzk46SithOW1c312eiAufjqoeqtK7tyATfy5e_fSINBihobP5lEvbq4t4pnAw1Zxkaw==', 'For the shop', 'true'),
('regions', 'gAAAAABrNg4GRXz0S3L4YCHN0wChel38CGBSV7iydD5QAuCNIgfcTz-yK3SP1ShfrLbADPEb3womyp6Iqn1ge04fIfiHCmcJLfqX-lKIkxSroj5QydYX7wM=', NULL, 'true'),
('empty', 'gAAAAABrNg4VHasmTHRkZ1SBjvrfKIReZ3rvUEZBLdjsiu-_gCQ0hdSgfYJg-IX6m3VmLrzOpbGmYeUr2TQuOCvIy58R12T1jQ==', NULL, 'true');
CREATE TABLE "slot_pool" ("pool" VARCHAR(256), "slots" INTEGER, "description" TEXT, "include_deferred" BOOLEAN);
INSERT INTO "slot_pool" VALUES
('default_pool', '128', 'Default pool', 'false'),
('narrow', '2', 'Two at a time', 'true'),
('boundless', '-1', '', 'false');
CREATE TABLE "dag" ("dag_id" VARCHAR(250), "is_paused" BOOLEAN);
INSERT INTO "dag" VALUES
('broken', 'false'),
('by_hand', 'false'),
('latest', 'false'),
('nightly', 'false'),
('once', 'false'),
('resting', 'true'),
('spaced', 'false'),
('stuck', 'false');
CREATE TABLE "job" ("state" VARCHAR(20), "job_type" VARCHAR(30), "latest_heartbeat" TIMESTAMP WITH TIME ZONE);
INSERT INTO "job" VALUES
('success', 'LocalTaskJob', '2026-12-31 03:13:22.374446-05'),
('success', 'LocalTaskJob', '2026-12-31 03:13:30.813824-05'),
('success', 'LocalTaskJob', '2026-12-31 03:13:37.55154-05'),
('success', 'LocalTaskJob', '2026-12-31 03:13:42.729456-05'),
('success', 'LocalTaskJob', '2026-12-31 03:13:47.386448-05'),
('success', 'LocalTaskJob', '2026-12-31 03:13:51.818696-05'),
('success', 'LocalTaskJob', '2026-12-31 03:13:58.328573-05'),
('success', 'LocalTaskJob', '2026-12-31 03:14:04.229766-05'),
('success', 'LocalTaskJob', '2026-12-31 03:14:09.992246-05'),
('success', 'LocalTaskJob', '2026-12-31 03:14:16.156619-05'),
('success', 'LocalTaskJob', '2026-12-31 03:14:22.266254-05'),
('success', 'LocalTaskJob', '2026-12-31 03:14:29.73322-05'),
('success', 'LocalTaskJob', '2026-12-31 03:14:40.777946-05'),
('success', 'LocalTaskJob', '2026-12-31 03:14:50.785123-05'),
('success', 'LocalTaskJob', '2026-12-31 03:14:59.370812-05'),
('success', 'LocalTaskJob', '2026-12-31 03:15:07.272832-05'),
('success', 'LocalTaskJob', '2026-12-31 03:15:15.433009-05'),
('success', 'LocalTaskJob', '2026-12-31 03:15:26.395261-05'),
('success', 'LocalTaskJob', '2026-12-31 03:15:38.193141-05'),
('success', 'LocalTaskJob', '2026-12-31 03:15:48.756659-05'),
('success', 'LocalTaskJob', '2026-12-31 03:16:02.498155-05'),
('success', 'LocalTaskJob', '2026-12-31 03:16:11.685284-05'),
('success', 'LocalTaskJob', '2026-12-31 03:16:21.819457-05'),
('success', 'LocalTaskJob', '2026-12-31 03:16:31.152391-05'),
('success', 'LocalTaskJob', '2026-12-31 03:16:41.756144-05'),
('success', 'LocalTaskJob', '2026-12-31 03:16:48.99558-05'),
('success', 'LocalTaskJob', '2026-12-31 03:16:57.634115-05'),
('success', 'LocalTaskJob', '2026-12-31 03:17:04.593465-05'),
('success', 'LocalTaskJob', '2026-12-31 03:17:13.706172-05'),
('success', 'LocalTaskJob', '2026-12-31 03:17:21.529058-05'),
('running', 'SchedulerJob', '2026-12-31 03:17:23.764373-05'),
('running', 'LocalTaskJob', '2026-12-31 03:17:29.911465-05');
CREATE TABLE "dag_run" ("id" INTEGER, "dag_id" VARCHAR(250), "queued_at" TIMESTAMP WITH TIME ZONE, "execution_date" TIMESTAMP WITH TIME ZONE, "start_date" TIMESTAMP WITH TIME ZONE, "end_date" TIMESTAMP WITH TIME ZONE, "state" VARCHAR(50), "run_id" VARCHAR(250), "run_type" VARCHAR(50), "conf" BYTEA, "data_interval_start" TIMESTAMP WITH TIME ZONE, "data_interval_end" TIMESTAMP WITH TIME ZONE);
INSERT INTO "dag_run" VALUES
('3', 'resting', '2026-12-31 03:12:55.58932-05', '2026-12-31 03:12:55-05', NULL, NULL, 'queued', 'held', 'manual', E'\\x80057d942e', '2026-12-29 19:00:00-05', '2026-12-30 19:00:00-05'),
('6', 'nightly', '2026-12-31 03:13:10.473518-05', '2024-02-29 19:00:00-05', '2026-12-31 03:13:10.917918-05', '2026-12-31 03:15:29.645156-05', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-02-29 19:00:00-05', '2024-03-01 19:00:00-05'),
('5', 'spaced', '2026-12-31 03:13:10.387014-05', '2026-12-30 19:00:00-05', '2026-12-31 03:13:10.938104-05', '2026-12-31 03:16:51.07195-05', 'success', 'scheduled__2026-12-31T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2026-12-30 19:00:00-05', '2026-12-31 02:00:00-05'),
('1', 'by_hand', '2026-12-31 03:12:27.67359-05', '2026-12-31 03:12:27-05', '2026-12-31 03:13:10.938345-05', '2026-12-31 03:16:51.083371-05', 'success', 'undated', 'manual', E'\\x80059520000000000000007d94288c0870617373776f7264948c0768756e74657232948c016e944b01752e', '2026-12-31 03:12:27-05', '2026-12-31 03:12:27-05'),
('8', 'broken', '2026-12-31 03:13:10.676896-05', '2024-02-29 19:00:00-05', '2026-12-31 03:13:10.918499-05', '2026-12-31 03:15:29.688023-05', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-02-29 19:00:00-05', '2024-03-01 19:00:00-05'),
('11', 'broken', '2026-12-31 03:13:53.109109-05', '2024-03-02 19:00:00-05', '2026-12-31 03:13:53.133639-05', '2026-12-31 03:16:05.735014-05', 'failed', 'scheduled__2024-03-03T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-03-02 19:00:00-05', '2024-03-03 19:00:00-05'),
('7', 'once', '2026-12-31 03:13:10.586285-05', '2024-02-29 19:00:00-05', '2026-12-31 03:13:10.918353-05', '2026-12-31 03:14:32.516576-05', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-02-29 19:00:00-05', '2024-02-29 19:00:00-05'),
('10', 'nightly', '2026-12-31 03:13:39.464477-05', '2024-03-01 19:00:00-05', '2026-12-31 03:13:39.50754-05', '2026-12-31 03:16:05.797773-05', 'success', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-03-01 19:00:00-05', '2024-03-02 19:00:00-05'),
('9', 'broken', '2026-12-31 03:13:39.429674-05', '2024-03-01 19:00:00-05', '2026-12-31 03:13:39.507196-05', '2026-12-31 03:16:05.830269-05', 'success', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-03-01 19:00:00-05', '2024-03-02 19:00:00-05'),
('13', 'stuck', '2026-12-31 03:16:52.14996-05', '2024-02-29 19:00:00-05', '2026-12-31 03:16:52.196932-05', '2026-12-31 03:17:16.17981-05', 'success', 'scheduled__2024-03-01T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-02-29 19:00:00-05', '2024-03-01 19:00:00-05'),
('14', 'stuck', '2026-12-31 03:17:17.050953-05', '2024-03-01 19:00:00-05', '2026-12-31 03:17:17.064168-05', NULL, 'running', 'scheduled__2024-03-02T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-03-01 19:00:00-05', '2024-03-02 19:00:00-05'),
('12', 'nightly', '2026-12-31 03:13:53.117582-05', '2024-03-02 19:00:00-05', '2026-12-31 03:13:53.134769-05', '2026-12-31 03:16:34.034441-05', 'success', 'scheduled__2024-03-03T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2024-03-02 19:00:00-05', '2024-03-03 19:00:00-05'),
('2', 'by_hand', '2026-12-31 03:12:43.500412-05', '2024-03-08 19:00:00-05', '2026-12-31 03:13:10.937627-05', '2026-12-31 03:16:34.075317-05', 'success', 'manual__2024-03-09T00:00:00+00:00', 'manual', E'\\x80057d942e', '2024-03-08 19:00:00-05', '2024-03-08 19:00:00-05'),
('4', 'latest', '2026-12-31 03:13:08.794155-05', '2026-12-29 19:00:00-05', '2026-12-31 03:13:10.937776-05', '2026-12-31 03:16:34.109396-05', 'success', 'scheduled__2026-12-30T00:00:00+00:00', 'scheduled', E'\\x80057d942e', '2026-12-29 19:00:00-05', '2026-12-30 19:00:00-05');
CREATE TABLE "task_instance" ("task_id" VARCHAR(250), "dag_id" VARCHAR(250), "run_id" VARCHAR(250), "map_index" INTEGER, "start_date" TIMESTAMP WITH TIME ZONE, "end_date" TIMESTAMP WITH TIME ZONE, "state" VARCHAR(20), "try_number" INTEGER, "operator" VARCHAR(1000));
INSERT INTO "task_instance" VALUES
('optional', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:15:26.621389-05', '2026-12-31 03:15:27.417528-05', 'skipped', '1', '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:16:02.870189-05', '2026-12-31 03:16:03.976656-05', 'skipped', '1', '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:15:38.56944-05', '2026-12-31 03:15:39.343953-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:15:49.05731-05', '2026-12-31 03:15:49.690264-05', 'success', '1', '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:13:22.681929-05', '2026-12-31 03:13:23.731353-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'latest', 'scheduled__2026-12-30T00:00:00+00:00', '-1', '2026-12-31 03:16:31.508805-05', '2026-12-31 03:16:31.980326-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:16:12.051573-05', '2026-12-31 03:16:12.789027-05', 'success', '1', '_PythonDecoratedOperator'),
('optional', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:13:37.728991-05', '2026-12-31 03:13:38.312577-05', 'skipped', '1', '_PythonDecoratedOperator'),
('work', 'by_hand', 'manual__2024-03-09T00:00:00+00:00', '-1', '2026-12-31 03:16:21.995381-05', '2026-12-31 03:16:22.611485-05', 'success', '1', '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:13:30.953777-05', '2026-12-31 03:13:31.472879-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'by_hand', 'undated', '-1', '2026-12-31 03:16:49.123057-05', '2026-12-31 03:16:49.712377-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'spaced', 'scheduled__2026-12-31T00:00:00+00:00', '-1', '2026-12-31 03:16:41.983455-05', '2026-12-31 03:16:42.61496-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'once', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:14:29.881756-05', '2026-12-31 03:14:30.496715-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', '1', '2026-12-31 03:13:51.915988-05', '2026-12-31 03:13:52.231354-05', 'success', '1', '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:13:42.826654-05', '2026-12-31 03:13:43.123257-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:16:57.760827-05', '2026-12-31 03:16:58.191809-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', '0', '2026-12-31 03:13:47.57767-05', '2026-12-31 03:13:47.870486-05', 'success', '1', '_PythonDecoratedOperator'),
('linger', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:17:04.846535-05', '2026-12-31 03:17:05.447854-05', 'success', '1', '_PythonDecoratedOperator'),
('work__1', 'stuck', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:17:13.960853-05', '2026-12-31 03:17:14.609857-05', 'success', '1', '_PythonDecoratedOperator'),
('work__1', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', '-1', NULL, NULL, NULL, '0', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', '0', '2026-12-31 03:14:10.145975-05', '2026-12-31 03:14:10.770456-05', 'success', '1', '_PythonDecoratedOperator'),
('parts', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:13:58.474735-05', '2026-12-31 03:13:58.960837-05', 'success', '1', '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:14:04.404743-05', '2026-12-31 03:14:04.840192-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-02T00:00:00+00:00', '1', '2026-12-31 03:14:16.401604-05', '2026-12-31 03:14:16.921834-05', 'success', '1', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', '0', '2026-12-31 03:14:51.02229-05', '2026-12-31 03:14:51.420625-05', 'success', '1', '_PythonDecoratedOperator'),
('check', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:14:41.064625-05', '2026-12-31 03:14:41.74484-05', 'failed', '2', '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-03T00:00:00+00:00', '-1', '2026-12-31 03:14:41.842572-05', '2026-12-31 03:14:41.842572-05', 'upstream_failed', '0', '_PythonDecoratedOperator'),
('load', 'nightly', 'scheduled__2024-03-03T00:00:00+00:00', '1', '2026-12-31 03:14:59.686798-05', '2026-12-31 03:15:00.188534-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'broken', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:15:07.371432-05', '2026-12-31 03:15:07.947341-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'nightly', 'scheduled__2024-03-01T00:00:00+00:00', '-1', '2026-12-31 03:15:15.725526-05', '2026-12-31 03:15:16.351554-05', 'success', '1', '_PythonDecoratedOperator'),
('work', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:17:21.719228-05', '2026-12-31 03:17:22.240636-05', 'success', '1', '_PythonDecoratedOperator'),
('linger', 'stuck', 'scheduled__2024-03-02T00:00:00+00:00', '-1', '2026-12-31 03:17:30.010479-05', NULL, 'running', '1', '_PythonDecoratedOperator');
