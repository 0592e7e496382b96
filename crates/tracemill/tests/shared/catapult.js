// Imports a trace as chrome://tracing does, and writes what its model holds into the page.
'use strict';

function stackOf(leaf) {
  const names = [];
  for (let node = leaf; node; node = node.parentNode) names.unshift(node.title);
  return names.join(';');
}

function describe(model) {
  const nanos = (millis) => Math.round(millis * 1e6);
  const threads = model.getAllThreads();
  const slices = threads.flatMap((thread) => thread.sliceGroup.slices.map((slice) => ({
    name: slice.title,
    start: nanos(slice.start),
    duration: nanos(slice.duration),
    finished: !slice.didNotFinish,
  })));
  const runs = Object.values(model.kernel.cpus).flatMap((cpu) => cpu.slices.map((slice) => ({
    tid: slice.args.tid,
    start: nanos(slice.start),
    duration: nanos(slice.duration),
  })));
  const processes = Object.values(model.processes);
  const series = processes.flatMap((process) => Object.values(process.counters))
    .flatMap((counter) => counter.series);
  return {
    warnings: model.importWarnings.map((warning) => `${warning.type}: ${warning.message}`),
    processes: Object.fromEntries(processes.map((process) => [process.pid, process.name ?? null])),
    threads: Object.fromEntries(threads.map((thread) => [thread.tid, thread.name ?? null])),
    slices,
    wide_instants: [model, ...processes].flatMap((owner) => owner.instantEvents).length,
    runs,
    samples: model.samples.map((sample) => [sample.thread.tid, stackOf(sample.leafNode)]),
    arrows: model.flowEvents.map((flow) => [flow.startSlice?.title, flow.endSlice?.title]),
    counter_values: series.flatMap((one) => one.samples.map((sample) => sample.value)),
  };
}

function report(text) {
  let result;
  try {
    const model = new tr.Model();
    const options = new tr.importer.ImportOptions();
    options.shiftWorldToZero = false;
    options.pruneEmptyContainers = false;
    new tr.importer.Import(model, options).importTraces([text]);
    result = describe(model);
  } catch (error) {
    result = { error: String(error) };
  }
  // With these escaped, the page's source holds the JSON unchanged.
  const escape = (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const json = JSON.stringify(result).replace(/[<>&\xa0]/g, escape);
  document.getElementById('report').textContent = json;
}
