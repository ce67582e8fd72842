#pragma once

namespace opblame::exporting {

// The vendor's schema 1.2.0, as far as it is filled, and then our tables of fusions. Names and
// other texts are ids in STRING_IDS, and times are nanoseconds since the Unix epoch.
inline constexpr const char* kDatabaseSchema = R"sql(
CREATE TABLE META_DATA (name TEXT, value TEXT);
INSERT INTO META_DATA VALUES ('SCHEMA_VERSION', '1.2.0'), ('SCHEMA_VERSION_MAJOR', '1'),
  ('SCHEMA_VERSION_MINOR', '2'), ('SCHEMA_VERSION_MICRO', '0');
CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT);
CREATE TABLE SESSION_TIME_INFO (startTimeNs INTEGER, endTimeNs INTEGER);
CREATE TABLE NPU_INFO (id INTEGER, name TEXT);
CREATE TABLE HOST_INFO (hostUid TEXT, hostName TEXT);
CREATE TABLE RANK_DEVICE_MAP (rankId INTEGER, deviceId INTEGER);
CREATE TABLE CANN_API (startNs INTEGER, endNs INTEGER, type INTEGER, globalTid INTEGER,
  connectionId INTEGER PRIMARY KEY, name INTEGER);
CREATE TABLE TASK (startNs INTEGER, endNs INTEGER, deviceId INTEGER, connectionId INTEGER,
  globalTaskId INTEGER, globalPid INTEGER, taskType INTEGER, contextId INTEGER, streamId INTEGER,
  taskId INTEGER, modelId INTEGER);
CREATE INDEX TaskIndex ON TASK (startNs, globalTaskId);
CREATE TABLE COMPUTE_TASK_INFO (name INTEGER, globalTaskId INTEGER PRIMARY KEY, blockNum INTEGER,
  mixBlockNum INTEGER, taskType INTEGER, opType INTEGER, inputFormats INTEGER,
  inputDataTypes INTEGER, inputShapes INTEGER, outputFormats INTEGER, outputDataTypes INTEGER,
  outputShapes INTEGER, attrInfo INTEGER, opState INTEGER, hf32Eligible INTEGER, gridDim INTEGER,
  blockDim INTEGER);
CREATE TABLE TASK_PMU_INFO (globalTaskId INTEGER, name INTEGER, value NUMERIC);
CREATE TABLE MEMCPY_INFO (globalTaskId NUMERIC, size NUMERIC, memcpyOperation NUMERIC);
CREATE TABLE COMMUNICATION_OP (opName INTEGER, startNs INTEGER, endNs INTEGER,
  connectionId INTEGER, groupName INTEGER, opId INTEGER PRIMARY KEY, relay INTEGER, retry INTEGER,
  dataType INTEGER, algType INTEGER, count NUMERIC, opType INTEGER, deviceId INTEGER,
  rankSize INTEGER);
CREATE TABLE COMMUNICATION_TASK_INFO (name INTEGER, globalTaskId INTEGER, taskType INTEGER,
  planeId INTEGER, groupName INTEGER, notifyId INTEGER, rdmaType INTEGER, srcRank INTEGER,
  dstRank INTEGER, transportType INTEGER, size INTEGER, dataType INTEGER, linkType INTEGER,
  opId INTEGER, isMaster INTEGER, bandwidth NUMERIC);

CREATE TABLE FUSION_OP (fusionId INTEGER PRIMARY KEY, name INTEGER, modelId INTEGER,
  modelName INTEGER, inputBytes INTEGER, outputBytes INTEGER, weightBytes INTEGER,
  workspaceBytes INTEGER, totalBytes INTEGER);
CREATE TABLE FUSION_OP_MEMBER (fusionId INTEGER, position INTEGER, name INTEGER);
CREATE TABLE FUSION_OP_TASK (globalTaskId INTEGER PRIMARY KEY, fusionId INTEGER);
)sql";

}  // namespace opblame::exporting
