// Prints the errors and warnings that the Khronos validator finds in each file named.
import { readFileSync } from "node:fs";
import validator from "gltf-validator";

const found = [];
for (const path of process.argv.slice(2)) {
    const report = await validator.validateBytes(new Uint8Array(readFileSync(path)), { maxIssues: 0 });
    found.push(report.issues.messages.filter((message) => message.severity <= 1));
}
console.log(JSON.stringify(found));
