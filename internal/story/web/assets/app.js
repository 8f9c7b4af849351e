// The server draws everything. This script filters the list, follows links to calls, and on
// the dev page starts runs and fetches the view again when the server says that it has changed.

const pollMs = 750
const itemHeight = 36 // of a Story in the list, in pixels

/** @param {string} id */
const byId = (id) => document.getElementById(id)

/** @param {string} selector @param {ParentNode} within */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)])

const filter = /** @type {HTMLInputElement | null} */ (byId('filter'))

function applyFilter() {
  const query = filter?.value.trim().toLowerCase() ?? ''
  const groups = all('#list section')
  for (const group of groups) {
    const agent = group.querySelector('h2')?.textContent ?? ''
    const chunks = all('ul', group)
    for (const chunk of chunks) {
      const items = all('li', chunk)
      for (const item of items) {
        const text = `${item.textContent} ${item.querySelector('a')?.dataset.id ?? ''} ${agent}`
        item.hidden = !text.toLowerCase().includes(query)
      }
      chunk.hidden = items.every((item) => item.hidden)
      // Out of view a chunk is not laid out, and its last height would be wrong.
      chunk.style.containIntrinsicHeight = `${items.filter((item) => !item.hidden).length * itemHeight}px`
    }
    group.hidden = chunks.every((chunk) => chunk.hidden)
  }
  byId('no-match')?.toggleAttribute('hidden', groups.some((group) => !group.hidden))
}

/** @param {string | undefined} id */
function markCurrent(id) {
  for (const link of all('#list a')) link.ariaCurrent = link.dataset.id === id ? 'page' : null
}

/** Opens what the address points at. A report shows one Story at a time, at first one that did not pass. */
function reveal() {
  const target = byId(location.hash.slice(1))
  const stories = all('#stories > .story')
  if (stories.length > 0 && (target?.id !== 'main' || !stories.some((story) => story.hidden))) {
    const shown = stories.find((story) => story.contains(target)) ?? stories.find((story) => story.dataset.verdict !== 'PASS') ?? stories[0]
    for (const story of stories) story.hidden = story !== shown
    shown.classList.add('current')
    markCurrent(shown.dataset.id)
  }
  if (!target?.matches('.call')) return
  for (let box = target.closest('details'); box; box = box.parentElement?.closest('details') ?? null) box.open = true
  target.querySelector('summary')?.focus({ preventScroll: true })
  target.scrollIntoView({ block: 'nearest' })
}

filter?.addEventListener('input', applyFilter)
addEventListener('hashchange', reveal)
addEventListener('keydown', (event) => {
  if (event.target === filter && event.key === 'Enter') all('#list li:not([hidden]) a')[0]?.click()
  if (event.target === filter || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return
  if (event.key === 'r') byId('run')?.click()
  if (event.key === '/' && filter) {
    event.preventDefault()
    filter.select()
  }
})
reveal()

// The rest is for the dev page.

/** The version that the list was drawn at. */
let version = byId('pane')?.dataset.version
let latestDraw = 0
/** @type {AbortController | undefined} The run that this page started. */
let ownRun

const shownStory = () => all('#pane .story')[0]?.dataset.id

/** @param {boolean} withList */
async function draw(withList) {
  const turn = ++latestDraw
  const story = new URLSearchParams(location.search).get('story') ?? ''
  const response = await fetch(`/view?story=${encodeURIComponent(story)}${withList ? '&list' : ''}`)
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html')
  const [pane, list] = [fresh.getElementById('pane'), fresh.getElementById('list')]
  if (turn !== latestDraw || !pane) return

  const focused = /** @type {HTMLElement | null} */ (document.activeElement)
  byId('pane')?.replaceWith(pane)
  if (list) {
    const scroll = byId('list')?.scrollTop ?? 0
    byId('list')?.replaceWith(list)
    version = pane.dataset.version
    applyFilter()
    list.scrollTop = scroll
  }
  markCurrent(shownStory())
  byId('stop')?.toggleAttribute('hidden', !ownRun)
  if (focused && !focused.isConnected) {
    const successor = byId(focused.id === 'stop' ? 'run' : focused.id) ?? all('#list a').find((link) => link.dataset.id === focused.dataset.id)
    successor?.focus({ preventScroll: true })
  }
}

/** @param {string} id @param {string} text */
function say(id, text) {
  const element = byId(id)
  if (!element) return
  element.textContent = text
  element.hidden = false
}

/** @param {unknown} error */
function lostContact(error) {
  if (!(error instanceof DOMException && error.name === 'AbortError')) byId('offline')?.removeAttribute('hidden')
}

async function run() {
  const { instance, revision } = byId('pane')?.dataset ?? {}
  const body = JSON.stringify({ storyId: shownStory(), instanceId: instance, revision: Number(revision) })
  ownRun = new AbortController()
  byId('run')?.setAttribute('aria-disabled', 'true')
  byId('stop')?.removeAttribute('hidden')
  let answer
  try {
    const response = await fetch('/api/run', { method: 'POST', headers: { 'Content-Type': 'application/json' }, body, signal: ownRun.signal })
    answer = await response.json()
  } finally {
    ownRun = undefined
    await draw(true)
  }
  say('announcement', answer.execution?.evaluationResult.verdict ?? 'Not evaluated')
  // A run that was refused has no result to show the reason in.
  if (['RUN_IN_PROGRESS', 'STALE_PROJECT'].includes(answer.error?.code)) say('refusal', `Not run: ${answer.error.message}.`)
}

async function poll() {
  try {
    if (document.hidden) return
    const status = await (await fetch('/view/status')).json()
    byId('offline')?.setAttribute('hidden', '')
    if (status.version !== version) await draw(true)
    say('progress', status.progress)
  } catch (error) {
    lostContact(error)
  } finally {
    setTimeout(poll, pollMs)
  }
}

if (byId('pane')) {
  addEventListener('click', (event) => {
    const target = /** @type {HTMLElement} */ (event.target)
    const link = /** @type {HTMLAnchorElement | null} */ (target.closest('#list a'))
    if (target.id === 'run' && !target.ariaDisabled) run().catch(lostContact)
    if (target.id === 'stop') ownRun?.abort()
    if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
      event.preventDefault() // leaving the page would cancel a run
      history.pushState(null, '', link.href)
      draw(false).catch(lostContact)
    }
  })
  addEventListener('popstate', () => {
    const wanted = new URLSearchParams(location.search).get('story')
    if (wanted ? wanted !== shownStory() : !location.hash) draw(false).catch(lostContact)
  })
  setTimeout(poll, pollMs)
}
