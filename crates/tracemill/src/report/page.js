// Lays the page out. The fields are those of `tracemill top --json` in its several views.

/** @typedef {{name: string, severity: string, count: Integer, first_offset: Integer, description: string, subjects: string[], remedy: string | null}} Loss */
/** @typedef {{cells: string[], name: string, percent: number | null, base: number, new: number, noise: number | null}} Change */
/** @typedef {{conclusion: string, base: string, new: string, gaps: string[], advice: string[], change_count: number, changes: Change[]}} Comparison */
/** @typedef {{file: string | null, format: string, from: string | null, event: string | null, selection: string, losses: Loss[], advice: string[], comparison: Comparison | null}} About */
/** @typedef {{name: string, file: string | null, line: number | null, self: Integer, total: Integer, self_samples: Integer}} HotFunction */
/** @typedef {{unit: string, source: string, total: Integer, samples: Integer, function_count: number, functions: HotFunction[]}} Top */
/** @typedef {{total: Integer, running: Integer, idle: Integer, unattributed: Integer, switches: Integer}} CpuTime */
/** @typedef {{pid: Integer | null, name: string | null, running: Integer, runnable: Integer, switches: Integer}} ProcessUse */
/** @typedef {ProcessUse & {tid: Integer, process: string | null, longest_wait: Integer}} ThreadUse */
/** @typedef {CpuTime & {cores: (CpuTime & {cpu: number})[], processes: ProcessUse[], threads: ThreadUse[], process_count: number, thread_count: number}} CpuUse */
/** @typedef {{name: string, count: Integer, p50: number, p95: number, p99: number, max: Integer, longest: {start_ns: Integer, duration: Integer, pid: Integer}[]}} SliceTimes */
/** @typedef {{slices: SliceTimes[], spans: SliceTimes[], slice_name_count: number, span_name_count: number}} Slowest */
/** @typedef {{pid: Integer, process: string | null, name: string, id: Integer, argument: string, count: Integer, min: number, average: number, p95: number, max: number, change: number}} Counter */
/**
 * @typedef {object} Digest
 * @property {Integer | null} duration_ns
 * @property {[string, string][]} metadata
 * @property {Activity | null} activity
 * @property {Top} top
 * @property {[number, number, Integer][]} boxes
 * @property {number} box_count
 * @property {string[]} names
 * @property {CpuUse} cpu
 * @property {Slowest} slowest
 * @property {{series_count: number, counters: Counter[]}} counters
 */
/** @typedef {ReturnType<typeof timeline>['select']} Select */

/** @param {About} about @param {Digest} digest @returns {HTMLElement[]} */
function summary({ format, selection, losses, advice }, { duration_ns: length, top, cpu, counters }) {
  const facts = [
    ['Format', format],
    ['Selected by', selection],
    ['Length', length === null ? '' : duration(length)],
    [top.source === 'slices' ? 'Slices' : 'Samples', number(top.samples)],
    [top.unit === 'ns' ? 'Time in those' : `Weight, in ${top.unit}`, weightIn(top.unit)(top.total)],
    ['Functions', number(top.function_count)],
    ['CPU use', cpu.cores.length > 0 ? `${percent(cpu.running, cpu.total)} of ${cpu.cores.length} core${cpu.cores.length > 1 ? 's' : ''}` : ''],
    ['Counter series', counters.series_count > 0 ? number(counters.series_count) : ''],
  ];
  const cards = facts.filter(([, value]) => value).map(([name, value]) => element('div', {}, [element('dt', {}, [name]), element('dd', {}, [value])]));
  const serious = losses.filter((loss) => loss.severity !== 'note');
  const alerts = serious.map((loss) => element('p', { class: 'alert' }, [`${loss.severity === 'damage' ? 'Damage' : 'Warning'}: ${loss.description}.`]));
  return [element('dl', { class: 'facts' }, cards), ...alerts, ...advice.map(hint)];
}

/** @param {Comparison} comparison @returns {HTMLElement[]} */
function comparisonParts({ conclusion, base, new: later, gaps, advice, changes, change_count: count }) {
  /** @param {number} column @returns {(value: Integer, row: Change) => Node} */
  const cell = (column) => (_, row) => element('span', { class: row.cells[0] }, [row.cells[column]]);
  const parts = [element('p', {}, [`${conclusion}.`]), hint(`Base: ${base}. New: ${later}.`), ...advice.map(hint)];
  const list = table(changes, count, [
    { ...text('Verdict', (row) => row.cells[0]), show: (row) => cell(0)(0, row) },
    figure('Change', (row) => row.percent ?? Number.MAX_VALUE, cell(1)),
    figure('Base', (row) => row.base, cell(2)),
    figure('New', (row) => row.new, cell(3)),
    figure('Noise', (row) => row.noise ?? Number.MAX_VALUE, cell(4)),
    text('Figure', (row) => row.cells[5]),
    text('Name', (row) => row.name),
  ]);
  return [...parts, ...gaps.map((gap) => element('p', { class: 'alert' }, [gap])), ...(count > 0 ? [list] : [])];
}

/** @param {Top} top @returns {HTMLElement} */
function hotSpots(top) {
  const weight = weightIn(top.unit);
  /** @param {Integer} part @returns {string} */
  const share = (part) => percent(part, top.total);
  return table(top.functions, top.function_count, [
    figure('Self', (row) => row.self, weight),
    figure('Self %', (row) => row.self, share),
    figure('Total', (row) => row.total, weight),
    figure('Total %', (row) => row.total, share),
    figure('Count', (row) => row.self_samples),
    text('Name', (row) => (row.name || '(unnamed)') + (row.file ? `  ${row.file}${row.line ? `:${row.line}` : ''}` : '')),
  ]);
}

/** @param {SliceTimes[]} rows @param {number} count @param {Select | undefined} select @returns {HTMLElement} */
function durations(rows, count, select) {
  /** @param {Integer} length @param {SliceTimes} row @returns {Node | string} */
  const longest = (length, { longest: [slice] }) => {
    if (!select) return duration(length);
    const link = element('a', { href: '#timeline', title: 'Select it on the timeline' }, [duration(length)]);
    const [start, margin] = [BigInt(slice.start_ns), BigInt(slice.duration) / 10n + 1n];
    link.addEventListener('click', () => select(start - margin, start + BigInt(slice.duration) + margin, slice.pid));
    return link;
  };
  return table(rows, count, [
    figure('Count', (row) => row.count),
    figure('p50', (row) => row.p50, duration),
    figure('p95', (row) => row.p95, duration),
    figure('p99', (row) => row.p99, duration),
    figure('Longest', (row) => row.max, longest),
    text('Name', (row) => row.name),
  ]);
}

/** @param {CpuUse} cpu @returns {HTMLElement[]} */
function cpuParts(cpu) {
  /** @type {Column<ProcessUse>[]} */
  const shared = [
    figure('Running', (row) => row.running, duration),
    figure('% of all cores', (row) => row.running, (time) => percent(time, cpu.total)),
    figure('Runnable', (row) => row.runnable, duration),
    figure('Switches', (row) => row.switches),
  ];
  return [
    table(cpu.cores, cpu.cores.length, [
      figure('Running', (row) => row.running, duration),
      figure('%', (row) => Number(row.running) / Number(row.total) || 0, (_, row) => percent(row.running, row.total)),
      figure('Idle', (row) => row.idle, duration),
      figure('Unattributed', (row) => row.unattributed, duration),
      figure('Switches', (row) => row.switches),
      text('Core', (row) => String(row.cpu)),
    ]),
    element('h3', {}, ['Processes']),
    table(cpu.processes, cpu.process_count, [...shared, text('Process', (row) => owner(row.name, row.pid))]),
    element('h3', {}, ['Threads']),
    table(cpu.threads, cpu.thread_count, [
      ...shared,
      figure('Longest wait', (/** @type {ThreadUse} */ row) => row.longest_wait, duration),
      text('Thread', (/** @type {ThreadUse} */ row) => `${owner(row.name, row.tid)} in ${owner(row.process, row.pid)}`),
    ]),
  ];
}

/** @param {Digest['counters']} counters @returns {HTMLElement} */
function counterTable({ counters, series_count: count }) {
  return table(counters, count, [
    figure('Values', (row) => row.count),
    figure('Min', (row) => row.min),
    figure('Average', (row) => row.average),
    figure('p95', (row) => row.p95),
    figure('Max', (row) => row.max),
    figure('Change', (row) => row.change),
    text('Series', (row) => `${row.name}${row.id ? `:${row.id}` : ''}/${row.argument} in ${owner(row.process, row.pid)}`),
  ]);
}

/** @param {Loss[]} losses @returns {HTMLElement} */
function lossTable(losses) {
  if (losses.length === 0) return element('p', {}, ['Nothing was lost or repaired in reading.']);
  return table(losses, losses.length, [
    text('Severity', (row) => row.severity),
    text('Kind', (row) => row.name),
    figure('Count', (row) => row.count),
    figure('First at byte', (row) => row.first_offset),
    text('What happened', (row) => [row.description, row.subjects.join(', '), row.remedy].filter(Boolean).join('; ')),
  ]);
}

/** @param {{about: About, digest: Digest}} data */
function layOut({ about, digest }) {
  const { activity, top, boxes, names, cpu, slowest, counters, metadata } = digest;
  const file = about.file === null ? 'TRACE' : quoted(about.file.replace(/^-/, './-'));
  const options = [['--from', about.from], ['--event', about.event]].map(([name, value]) => (value ? ` ${name}=${quoted(value)}` : ''));
  const ranges = activity ? timeline(activity, `tracemill convert ${file}${options.join('')}`) : undefined;
  const unlisted = digest.box_count > boxes.length ? [hint(`It has the heaviest ${number(boxes.length)} of ${number(digest.box_count)} stacks.`)] : [];
  /** @type {[string, string, HTMLElement[] | undefined | null | false][]} */
  const all = [
    ['comparison', 'Comparison', about.comparison && comparisonParts(about.comparison)],
    ['timeline', 'Timeline', ranges?.parts],
    ['flame', 'Flame graph', boxes.length > 0 && [...flameGraph(boxTree(boxes, names, top.total), top.unit), ...unlisted]],
    ['hot', 'Hot spots', top.functions.length > 0 && [hotSpots(top)]],
    ['slices', 'Slowest slices', slowest.slices.length > 0 && [durations(slowest.slices, slowest.slice_name_count, ranges?.select)]],
    ['spans', 'Async spans', slowest.spans.length > 0 && [durations(slowest.spans, slowest.span_name_count, ranges?.select)]],
    ['cpu', 'CPU use', cpu.cores.length > 0 && cpuParts(cpu)],
    ['counters', 'Counters', counters.counters.length > 0 && [counterTable(counters)]],
    ['losses', 'Losses', [lossTable(about.losses)]],
    ['recording', 'Recording', metadata.length > 0 && [table(metadata, 0, [text('Key', (row) => row[0]), text('Value', (row) => row[1])])]],
  ];
  const sections = all.flatMap(([id, title, parts]) => (parts ? [{ id, title, parts }] : []));
  document.title = `${about.file ?? 'Trace'}: tracemill report`;
  document.body.append(
    element('h1', {}, [about.file ?? 'Trace']),
    element('nav', {}, sections.map(({ id, title }) => element('a', { href: `#${id}` }, [title]))),
    element('section', { id: 'summary' }, summary(about, digest)),
    ...sections.map(({ id, title, parts }) => element('section', { id }, [element('h2', {}, [title]), ...parts])),
  );
}

layOut(JSON.parse(document.getElementById('data')?.textContent ?? ''));
