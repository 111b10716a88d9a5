import { PageHeader } from "../../components/Layout";
import { RunsTable } from "../../components/RunsTable";

export default function Runs() {
  return (
    <>
      <PageHeader title="Runs" />
      <RunsTable />
    </>
  );
}
