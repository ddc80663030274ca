// The process behind startNode. It runs the code that it is sent, and answers with the result.
import { constants, runInThisContext } from "node:vm";

const options = { importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER };

process.removeAllListeners("warning"); // that option is called experimental
process.on("message", (code) =>
  runInThisContext(code, options).then(
    (result) => process.send({ result }),
    (error) => process.send({ error: error.message }),
  ),
);
process.on("disconnect", () => process.exit());
