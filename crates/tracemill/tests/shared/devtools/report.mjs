// Loads a trace as the Performance panel does, and prints the sampled calls that it would draw.
import { readFileSync } from 'node:fs';
import { TraceModel, Handlers, Name, Types } from '@paulirish/trace_engine/models/trace/trace.js';

const errors = [];
console.error = (...parts) => errors.push(parts.join(' '));

const { traceEvents, metadata } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const model = TraceModel.Model.createWithAllHandlers();
await model.parse(traceEvents, { metadata });
const trace = model.parsedTrace();

const nanos = (micros) => Math.round(micros * 1000);
const calls = [];
for (const { pid, tid, name: thread, tree } of Handlers.Threads.threadsInTrace(trace.data)) {
  const waiting = [...tree.roots].reverse().map((node) => [node, []]);
  while (waiting.length > 0) {
    let [{ entry, children, selfTime }, stack] = waiting.pop();
    if (Types.Events.isProfileCall(entry)) {
      stack = [...stack, Name.forEntry(entry, trace)];
      const [start, duration, own] = [entry.ts, entry.dur, selfTime].map(nanos);
      calls.push({ pid, tid, thread, stack: stack.join(';'), start, duration, own });
    }
    waiting.push(...children.toReversed().map((child) => [child, stack]));
  }
}
const { min, max } = trace.data.Meta.traceBounds;
console.log(JSON.stringify({ errors, bounds: [min, max].map(nanos), calls }));
