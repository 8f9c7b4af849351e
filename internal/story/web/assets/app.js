// The server draws everything. This script filters the list, follows links to calls, and on
// the dev page starts runs and fetches the view again when the server says that it has changed.

const idlePollMs = 750
const busyPollMs = 200
const rowHeight = 52 // of a Story in the list, in pixels

/** The values of the filter by verdict, in order. Each row lists its own in data-states. */
const states = {
  FAIL: { word: 'Failed', tone: 'fail' },
  ERROR: { word: 'Not evaluated', tone: 'warn' },
  NO_WORSE: { word: 'Not shown to be worse', tone: 'idle' },
  PASS: { word: 'Passed', tone: 'pass' },
  MISSING: { word: 'Missing', tone: 'warn' },
  warned: { word: 'With a warning', tone: 'warn' },
  changed: { word: 'Differs from the baseline', tone: 'info' },
  stale: { word: 'Stale', tone: 'idle' },
  none: { word: 'Not run', tone: 'idle' },
}

/** @param {string} id */
const byId = (id) => document.getElementById(id)

/** @param {string} selector @param {ParentNode} within */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)])

const isDev = !!byId('dev')
const baseTitle = document.title

// The list.

const filter = /** @type {HTMLInputElement | null} */ (byId('filter'))
const [byVerdict, byTag, byFile] = /** @type {HTMLSelectElement[]} */ (all('.choices select'))

const rows = () => all('#list a')
const visibleRows = () => all('#list li:not([hidden]) a')
const shownStory = () => all('.story:not([hidden])')[0]

/** @param {HTMLElement} row @returns {string[]} */
const tagsOf = (row) => JSON.parse(row.dataset.tags ?? '[]')

/** @param {HTMLElement} row */
const statesOf = (row) => row.dataset.states?.split(' ') ?? []

/**
 * Gives a filter its choices. The chosen one stays even if no row has it any more.
 * @param {HTMLSelectElement} select @param {string[]} values @param {(value: string) => string} label
 */
function offer(select, values, label = (value) => value) {
  const chosen = select.value
  const offered = [...new Set([...values, chosen])].filter(Boolean)
  if (offered.join('\n') === [...select.options].slice(1).map((option) => option.value).join('\n')) return
  select.replaceChildren(select.options[0], ...offered.map((value) => new Option(label(value), value)))
  select.value = chosen
}

function offerChoices() {
  const everyRow = rows()
  const present = new Set(isDev ? ['FAIL', 'ERROR', 'PASS', 'warned', 'stale', 'none'] : everyRow.flatMap(statesOf))
  const verdicts = Object.keys(states).filter((state) => present.has(state))
  offer(byVerdict, verdicts, (state) => states[/** @type {keyof typeof states} */ (state)].word)
  offer(byTag, everyRow.flatMap(tagsOf).sort())
  offer(byFile, everyRow.map((row) => row.dataset.file ?? '').sort())
}

/** @param {HTMLElement} row */
function matches(row) {
  const text = `${row.textContent} ${row.dataset.id} ${row.dataset.agent}`.toLowerCase()
  return (
    text.includes(filter?.value.trim().toLowerCase() ?? '') &&
    (!byVerdict.value || statesOf(row).includes(byVerdict.value)) &&
    (!byTag.value || tagsOf(row).includes(byTag.value)) &&
    (!byFile.value || row.dataset.file === byFile.value)
  )
}

const isFiltered = () => !!(filter?.value.trim() || byVerdict.value || byTag.value || byFile.value)

function applyFilters() {
  const groups = all('#list section')
  for (const group of groups) {
    const chunks = all('ul', group)
    for (const chunk of chunks) {
      const items = all('li', chunk)
      for (const item of items) {
        const row = item.querySelector('a')
        item.hidden = row ? !matches(row) : isFiltered()
      }
      chunk.hidden = items.every((item) => item.hidden)
      // The browser does not lay out a chunk that is out of view, and would keep using its height from before the
      // filter.
      chunk.style.containIntrinsicHeight = `auto ${items.filter((item) => !item.hidden).length * rowHeight}px`
    }
    group.hidden = chunks.every((chunk) => chunk.hidden)
  }
  byId('no-match')?.toggleAttribute('hidden', !isFiltered() || groups.some((group) => !group.hidden))
  markCurrent()
  if (isDev) labelRunAll()
}

/**
 * Marks the row of the Story that is shown. Only one row can be reached with Tab; the arrow keys move between rows.
 */
function markCurrent() {
  const id = shownStory()?.dataset.id
  const visible = visibleRows()
  const stop = visible.find((row) => row.dataset.id === id) ?? visible[0]
  for (const row of rows()) {
    row.ariaCurrent = row.dataset.id === id ? 'page' : null
    row.tabIndex = row === stop ? 0 : -1
  }
}

/** Scrolls the list, and not the page, until a row is in it. @param {HTMLElement | undefined} row */
function showRow(row) {
  const list = byId('list')
  if (!row || !list || row.closest('[hidden]')) return
  const [box, frame] = [row.getBoundingClientRect(), list.getBoundingClientRect()]
  if (box.top < frame.top || box.bottom > Math.min(frame.bottom, innerHeight)) list.scrollTop += box.top - frame.top - frame.height / 3
}

/** Scrolls the page until the top of an element is in view. @param {Element | null | undefined} element */
function showTop(element) {
  const top = element?.getBoundingClientRect().top ?? 0
  if (top < 0 && isDev && innerWidth > 760) scrollTo(0, 0)
  else if (top < 0 || top > innerHeight * 0.6) scrollBy(0, top - 16)
}

/** Updates the list and the title after another Story is shown. */
function storyOpened() {
  const story = shownStory()
  markCurrent()
  showRow(rows().find((row) => row.ariaCurrent))
  document.title = story ? `${story.querySelector('h1')?.textContent} · ${baseTitle}` : baseTitle
}

/** Opens a call, and every fold around it. @param {HTMLElement | null} call */
function revealCall(call) {
  if (!call?.matches('.call')) return
  for (let box = call.closest('details'); box; box = box.parentElement?.closest('details') ?? null) box.open = true
  call.querySelector('summary')?.focus({ preventScroll: true })
  call.scrollIntoView({ block: 'nearest' })
}

/** Shows what the address points at. A report shows one Story at a time, and has its failures first. */
async function followAddress() {
  if (isDev) await draw(false)
  const target = byId(location.hash.slice(1))
  const stories = all('#stories > .story')
  if (target?.id === 'main' && stories.some((story) => story.hidden)) return
  const wanted = stories.find((story) => story.contains(target)) ?? stories[0]
  for (const story of stories) story.hidden = story !== wanted
  wanted?.classList.add('current')
  storyOpened()
  if (isDev || target) showTop(isDev ? byId('pane') : wanted)
  revealCall(target)
}

/** @param {KeyboardEvent} event */
function moveInList(event) {
  const visible = visibleRows()
  const at = visible.indexOf(/** @type {HTMLElement} */ (event.target))
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: visible.length - 1 }[event.key]
  if (to === undefined || (at < 0 && !(event.target === filter && event.key === 'ArrowDown'))) return
  event.preventDefault()
  visible[Math.max(0, Math.min(to, visible.length - 1))]?.focus()
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return
  moveInList(event)
  if (event.target === filter && event.key === 'Enter') visibleRows()[0]?.click()
  if (/** @type {HTMLElement} */ (event.target).matches('input, select')) return
  if (event.key === 'j' || event.key === 'k') {
    const visible = visibleRows()
    visible[visible.findIndex((row) => row.ariaCurrent) + (event.key === 'j' ? 1 : -1)]?.click()
  }
  if (event.key === 'r' && !event.repeat) byId('run')?.click()
  if (event.key === '/') {
    event.preventDefault()
    filter?.select()
  }
}

/** @param {MouseEvent} event */
function onLink(event) {
  const link = /** @type {HTMLAnchorElement | null} */ (/** @type {HTMLElement} */ (event.target).closest('main a[href]'))
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return
  event.preventDefault()
  const target = byId(link.hash.slice(1))
  if (target?.matches('.call')) {
    history.replaceState(null, '', link.hash)
    revealCall(target)
    return
  }
  if (link.href !== location.href) history.pushState(null, '', link.href)
  followAddress().catch(lostContact)
}

// The dev page.

/** @typedef {{version: string, done: number, total: number, activity: string}} Status */

/**
 * The HTML that was last drawn, as the server sent it. A part whose HTML has not changed is not replaced, so it
 * keeps its scroll position and open sections.
 */
const drawn = { version: byId('dev')?.dataset.version, pane: byId('pane')?.outerHTML, rows: rows().map((row) => row.outerHTML) }
const modelChoice = /** @type {HTMLSelectElement} */ (byId('model'))
let latestDraw = 0
let opening = false // the address names a Story that is not shown yet
let busy = false
let pollTimer = 0

/** @param {boolean} withList */
async function draw(withList) {
  const turn = ++latestDraw
  const story = new URLSearchParams(location.search).get('story') ?? ''
  opening = story !== shownStory()?.dataset.id
  const response = await fetch(`/view?story=${encodeURIComponent(story)}${withList ? '&list' : ''}`)
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html')
  const [pane, list] = [fresh.getElementById('pane'), fresh.getElementById('list')]
  if (turn !== latestDraw || !pane) return

  const focused = /** @type {HTMLElement | null} */ (document.activeElement)
  const problem = () => all('#pane > [role=alert]')[0]?.textContent
  const [oldProblem, oldStory] = [problem(), shownStory()?.dataset.id]
  if (pane.outerHTML !== drawn.pane) {
    drawn.pane = pane.outerHTML
    byId('pane')?.replaceWith(pane)
  }
  opening = false
  if (list) {
    drawn.version = fresh.getElementById('dev')?.dataset.version
    modelChoice.hidden = !fresh.querySelector('[data-tapped]')
    drawList(list)
  }
  if (shownStory()?.dataset.id !== oldStory) storyOpened()
  if (shownStory()?.dataset.id !== oldStory || (problem() && problem() !== oldProblem)) showTop(byId('pane'))
  if (focused && !focused.isConnected) {
    const successor = byId(focused.id) ?? rows().find((row) => row.dataset.id === focused.dataset.id) ?? all('#pane h1')[0]
    successor?.focus({ preventScroll: true })
  }
}

/** @param {HTMLElement} fresh */
function drawList(fresh) {
  const list = /** @type {HTMLElement} */ (byId('list'))
  /** @param {HTMLElement} within */
  const outline = (within) => all('h2, a', within).map((part) => part.dataset.id ?? part.textContent).join('\n')
  const [oldRows, freshRows] = [rows(), all('a', fresh)]
  const markup = freshRows.map((row) => row.outerHTML)
  // Keep the first visible row at the same place on the screen, because rows above it may grow or move.
  const listTop = list.getBoundingClientRect().top
  const anchor = list.scrollTop > 0 ? visibleRows().find((row) => row.getBoundingClientRect().top >= listTop) : undefined
  const anchorTop = anchor?.getBoundingClientRect().top ?? 0
  if (outline(list) === outline(fresh)) {
    for (const [i, row] of freshRows.entries()) if (markup[i] !== drawn.rows[i]) oldRows[i].replaceWith(row)
  } else {
    list.replaceChildren(...fresh.childNodes)
  }
  drawn.rows = markup
  offerChoices()
  applyFilters()
  drawTally()
  const moved = anchor && visibleRows().find((row) => row.dataset.id === anchor.dataset.id)
  if (moved) list.scrollTop += moved.getBoundingClientRect().top - anchorTop
}

/** Counts the Stories by verdict. A stale result counts as stale, not as its verdict. */
function drawTally() {
  const counted = rows().flatMap((row) => (statesOf(row).includes('stale') ? ['stale'] : statesOf(row)))
  const badges = Object.entries(states).flatMap(([state, { word, tone }]) => {
    const count = counted.filter((other) => other === state).length
    const textContent = `${count} ${word.toLowerCase()}`
    const badge = Object.assign(document.createElement('span'), { className: `badge ${tone}`, textContent })
    return count > 0 ? [badge] : []
  })
  byId('tally')?.replaceChildren(...badges)
}

const runnableIds = () => visibleRows().filter((row) => 'runnable' in row.dataset).map((row) => row.dataset.id ?? '')

function labelRunAll() {
  const [button, count] = [/** @type {HTMLElement} */ (byId('run-all')), runnableIds().length]
  button.textContent = isFiltered() ? `Run ${count} shown` : `Run all ${count}`
  button.ariaDisabled = busy || count === 0 ? 'true' : null
}

/** @param {Status} status */
function drawStatus({ done, total, activity }) {
  const wasBusy = busy
  busy = total > 0
  if (!busy && document.activeElement === byId('stop')) byId('run-all')?.focus()
  byId('stop')?.toggleAttribute('hidden', !busy)
  byId('batch')?.toggleAttribute('hidden', !busy)
  if (busy) Object.assign(/** @type {HTMLElement} */ (byId('bar')), { max: total, value: done })
  say('progress', [`${done} of ${total}`, activity].filter(Boolean).join(' · '))
  labelRunAll()
  if (wasBusy && !busy) say('announcement', `${all('#pane .outcome strong')[0]?.textContent ?? ''}. ${byId('tally')?.innerText}`)
}

/** @param {string} id @param {string} text */
function say(id, text) {
  const element = byId(id)
  if (element) element.textContent = text
}

function lostContact() {
  byId('offline')?.removeAttribute('hidden')
}

/** @param {string} path @param {object} body */
async function post(path, body = {}) {
  await fetch(path, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) })
  await poll()
}

/** @param {string[]} ids */
function run(ids) {
  if (busy || ids.length === 0) return
  drawStatus({ version: '', done: 0, total: ids.length, activity: '' })
  post('/view/run', { ids, model: modelChoice.hidden ? '' : modelChoice.value }).catch(lostContact)
}

async function poll() {
  try {
    if (document.hidden) return
    const status = /** @type {Status} */ (await (await fetch('/view/status')).json())
    byId('offline')?.setAttribute('hidden', '')
    if (status.version !== drawn.version) await draw(true)
    drawStatus(status)
  } catch {
    lostContact()
  } finally {
    clearTimeout(pollTimer)
    pollTimer = setTimeout(poll, busy ? busyPollMs : idlePollMs)
  }
}

/** @param {MouseEvent} event */
function onButton(event) {
  const button = /** @type {HTMLElement} */ (event.target)
  if (button.ariaDisabled) return
  if (button.id === 'run-all') run(runnableIds())
  if (button.id === 'stop') post('/view/stop').catch(lostContact)
  if (button.id === 'run' && !opening) {
    run([shownStory()?.dataset.id ?? ''])
    showTop(byId('pane'))
  }
}

if (filter) {
  history.scrollRestoration = 'manual'
  for (const control of [filter, byVerdict, byTag, byFile]) control.addEventListener('input', applyFilters)
  addEventListener('keydown', onKey)
  addEventListener('click', onLink)
  addEventListener('popstate', () => followAddress().catch(lostContact))
  offerChoices()
  applyFilters()
}
if (isDev) {
  // Each entry of the history names its Story, so that Back never lands on another.
  const id = shownStory()?.dataset.id
  if (id && !location.search) history.replaceState(null, '', `?story=${encodeURIComponent(id)}${location.hash}`)
  addEventListener('click', onButton)
  storyOpened()
  drawTally()
  revealCall(byId(location.hash.slice(1)))
  poll()
} else if (filter) {
  followAddress()
}
