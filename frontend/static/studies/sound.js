// Sounds are fetched whole and decoded ahead of time, and played through Web Audio, where there
// is no seeking: an `ended` event without a stop means a complete playback.

import { ApiError } from "../js/api.js";

const context = new AudioContext();
const buffers = new Map();
let current = null;

// Otherwise an iPhone's ring switch silences Web Audio.
if (navigator.audioSession) navigator.audioSession.type = "playback";

async function fetchBuffer(url) {
  const response = await fetch(url);
  if (!response.ok) throw new ApiError(response.status, await response.json());
  return context.decodeAudioData(await response.arrayBuffer());
}

export function loadSound(url) {
  if (!buffers.has(url)) {
    const buffer = fetchBuffer(url);
    buffers.set(url, buffer);
    buffer.catch(() => buffers.delete(url));
  }
  return buffers.get(url);
}

/** Cache the sounds at `urls`, and evict all others. */
export function preloadSounds(urls) {
  for (const url of buffers.keys()) if (!urls.includes(url)) buffers.delete(url);
  for (const url of urls) loadSound(url);
}

/** Resume the context. The autoplay policy requires calling this from a user gesture. */
export function unlockAudio() {
  return context.resume();
}

export function isUnlocked() {
  return context.state === "running";
}

export function stopSound() {
  const source = current;
  current = null;
  source?.stop();
}

/** Resolves to whether the sound played to its end. */
export function playSound(buffer) {
  stopSound();
  const source = new AudioBufferSourceNode(context, { buffer });
  current = source;
  source.connect(context.destination);
  source.start();
  return new Promise((resolve) => {
    source.onended = () => resolve(current === source);
  });
}
