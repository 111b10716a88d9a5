export const RERUNS = {
  none: "Keep them",
  failed: "Retry those that failed",
  completed: "Run them all again",
};
