// Who held a wait in the chosen time. analysis/blame/holders.c has the same rules, with their reasons, and
// analysis/render/causes.c the same sentences.
import { sum } from "tree.js";
import { andMore, percentText } from "words.js";

/**
 * One holder at one instant.
 * @typedef {object} Link
 * @property {number} tid
 * @property {string} name
 * @property {string} process which it only stands for, or ""
 * @property {number} activity the same for the same call in the same place
 * @property {string} doing "in fsync /db"
 * @property {string} call "in fsync"
 * @property {string} place
 * @property {boolean} waker the wait has no holder, and this thread ends it
 * @property {boolean} transaction whether it is idle in one
 * @property {number} next the number of who held it up, plus one; or 0
 */

/** @typedef {{link: Link, us: number}} Glimpse */

const ONE_PLACE_SHARE = 0.3;
const ONE_RESOURCE_SHARE = 0.9;
const LEAST_WAKER_SHARE = 0.2;

/** @param {Glimpse[]} glimpses */
function timeOf(glimpses) {
  return sum(glimpses.map(({ us }) => us));
}

/**
 * Groups them by a property of their links, the longest group first.
 * @param {Glimpse[]} glimpses
 * @param {keyof Link} property
 * @returns {Glimpse[][]}
 */
function rank(glimpses, property) {
  const groups = new Map(glimpses.map(({ link }) => [link[property], /** @type {Glimpse[]} */ ([])]));
  for (const glimpse of glimpses) /** @type {Glimpse[]} */ (groups.get(glimpse.link[property])).push(glimpse);
  const timed = [...groups.values()].map((group) => ({ group, us: timeOf(group) }));
  return timed.sort((a, b) => b.us - a.us).map(({ group }) => group);
}

/**
 * The holders, and the thing that they did for most of the time.
 * @param {Glimpse[]} all
 */
function explainLink(all) {
  const held = all.filter(({ link }) => !link.waker);
  const glimpses = held.length ? held : all;
  const [inOnePlace] = rank(glimpses, "activity");
  const scattered = timeOf(inOnePlace) < ONE_PLACE_SHARE * timeOf(glimpses);
  const chief = scattered ? rank(glimpses, "call")[0] : inOnePlace;
  const named = chief.filter((glimpse) => glimpse.link.doing !== glimpse.link.call);
  const resources = rank(named.length ? named : chief, "doing");
  const { link } = rank(resources[0], "place")[0][0];
  const holder = rank(chief, "tid")[0][0].link;
  const threads = rank(glimpses, "tid").length;

  const isOneProcess = holder.process && rank(glimpses, "process").length === 1;
  const who = threads > 1 && isOneProcess ? holder.process : andMore(holder.name, threads);
  const isOnOne = !named.length || timeOf(resources[0]) >= ONE_RESOURCE_SHARE * timeOf(named);
  const doing = scattered ? link.call : andMore(link.doing, isOnOne ? 1 : resources.length);
  const place = scattered ? "" : link.place;
  return { link, tid: holder.tid, threads, who, doing, place, chief, held: timeOf(glimpses) };
}

/**
 * @param {Link[]} links
 * @param {Glimpse[]} glimpses
 */
function explainChain(links, glimpses) {
  /** @type {ReturnType<explainLink>[]} */
  const chain = [];
  while (glimpses.length) {
    const step = explainLink(glimpses);
    const isAlone = !step.link.waker || step.threads === 1;
    if (chain.some(({ tid, link }) => tid === step.tid && (isAlone || link.place === step.link.place))) break;
    chain.push(step);
    glimpses = step.chief.flatMap(({ link, us }) => (link.next ? [{ link: links[link.next - 1], us }] : []));
  }
  return chain;
}

/**
 * The lines on the two ends of the chain.
 * @param {Link[]} links
 * @param {Glimpse[]} glimpses
 * @param {string} relation "held by"
 * @param {number} whole the time of the wait
 */
export function holderLines(links, glimpses, relation, whole) {
  const chain = explainChain(links, glimpses);
  if (chain.length && chain[0].link.waker && chain[0].held < LEAST_WAKER_SHARE * whole) return [];
  let lead = "which waits for";
  return chain.flatMap(({ link, who, doing, place, chief }, index) => {
    if (index && index + 1 < chain.length && !link.transaction) {
      lead = "and in the end for";
      return [];
    }
    const holder = `${index ? lead : link.waker ? "waits for" : relation} ${who}`;
    const line = doing ? `${holder}, ${percentText(timeOf(chief), whole)} ${doing}` : holder;
    return place ? [line, `at ${place}`] : [line];
  });
}
