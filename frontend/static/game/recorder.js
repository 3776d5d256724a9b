// Records unprocessed microphone audio at the device's native sample rate.

import { encodeWav, HEADER_BYTES } from "./wav.js";

// People press Stop while the last word is still sounding.
const TAIL_SECONDS = 0.5;
// A device that is starting sends zeros, but so does one with a noise gate in a quiet room.
const MAX_LEADING_ZERO_SECONDS = 2.5;
const STALL_TIMEOUT_MS = 6000;
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const REASONS_BY_ERROR_NAME = {
  NotAllowedError: "refused",
  SecurityError: "refused",
  NotFoundError: "missing",
  NotReadableError: "busy",
  AbortError: "busy",
};

export class MicrophoneError extends Error {
  /** `reason` is refused, missing, busy, insecure or unsupported. */
  constructor(reason) {
    super(reason);
    this.reason = reason;
  }
}

/** Return why this browser cannot record, or null, by feature detection. */
export function getUnsupportedReason() {
  if (!window.isSecureContext) return "insecure";
  return navigator.mediaDevices?.getUserMedia && window.AudioWorkletNode ? null : "unsupported";
}

// AudioContext promises by sample rate, cached so that later takes need no worklet fetch.
const contexts = new Map();

function getAudioContext(sampleRate) {
  const createContext = async () => {
    const context = new AudioContext({ sampleRate });
    context.suspend();
    context.addEventListener("statechange", () => {
      if (context.state === "closed" && contexts.get(sampleRate) === loading)
        contexts.delete(sampleRate);
    });
    try {
      await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
      return context;
    } catch {
      contexts.delete(sampleRate);
      context.close();
      throw Object.assign(new Error("The worklet could not be fetched."), { code: "offline" });
    }
  };
  const loading = contexts.get(sampleRate) ?? createContext();
  contexts.set(sampleRate, loading);
  return loading;
}

/** Fetch the worklet module while online. This triggers no permission prompt. */
export async function preloadWorklet() {
  if (getUnsupportedReason()) return;
  await getAudioContext(undefined).catch(() => {});
}

async function createSource(stream, rate) {
  const defaultContext = await getAudioContext(undefined);
  const connectStream = (context) => context.createMediaStreamSource(stream);
  if (!rate || rate === defaultContext.sampleRate) return connectStream(defaultContext);
  // Some browsers connect a microphone only at the system's rate.
  return getAudioContext(rate)
    .then(connectStream)
    .catch(() => connectStream(defaultContext));
}

async function openMicrophone() {
  if (getUnsupportedReason()) throw new MicrophoneError(getUnsupportedReason());
  let track;
  try {
    const stream = await navigator.mediaDevices.getUserMedia({
      audio: { ...UNPROCESSED, channelCount: 1 },
    });
    [track] = stream.getAudioTracks();
    const source = await createSource(stream, track.getSettings().sampleRate);
    const { context } = source;
    const node = new AudioWorkletNode(context, "capture");
    // The node is silent, but Safari runs only those that lead to the output.
    source.connect(node).connect(context.destination);
    // A context that fails to resume delivers no samples, which `recordTake` reports.
    context.resume().catch(() => {});
    const closeMicrophone = () => {
      track.stop();
      node.port.postMessage("done");
      source.disconnect();
      node.disconnect();
      context.suspend().catch(() => {});
    };
    return { track, context, port: node.port, rate: context.sampleRate, closeMicrophone };
  } catch (error) {
    track?.stop();
    throw error.code === "offline"
      ? error
      : new MicrophoneError(REASONS_BY_ERROR_NAME[error.name] ?? "unsupported");
  }
}

/**
 * Record until `stop` (an AbortSignal) fires, a limit is reached or the device disconnects.
 * Calls `onStart` at the first sample and `onLevel` with each block's peak.
 * Resolves to {wav, capture, peak, isAtLimit, isInterrupted}; `capture` has the track's settings.
 */
export async function recordTake({ stop, maxSeconds, maxBytes, onStart, onLevel }) {
  const { track, context, port, rate, closeMicrophone } = await openMicrophone();
  const settings = track.getSettings();
  const reportedNames = Object.keys(UNPROCESSED).filter((name) => name in settings);
  const capture = Object.fromEntries(reportedNames.map((name) => [name, Boolean(settings[name])]));
  const maxFrames = Math.min(maxSeconds * rate, (maxBytes - HEADER_BYTES) / 2);
  const blocks = [];
  let [leadingFrames, frameCount, tailFrames, peak, isAtLimit] = [0, 0, 0, 0, false];
  let stallTimer;
  let isInterrupted = false;

  await new Promise((resolve) => {
    // Resuming after a phone call or a suspension would splice the take, so it ends there.
    const handleInterruption = () => {
      isInterrupted = !stop.aborted;
      resolve();
    };
    stallTimer = setTimeout(handleInterruption, STALL_TIMEOUT_MS);
    track.onended = handleInterruption;
    track.onmute = () => frameCount && handleInterruption();
    context.onstatechange = () => frameCount && context.state !== "running" && handleInterruption();
    port.onmessage = ({ data: block }) => {
      clearTimeout(stallTimer);
      stallTimer = setTimeout(handleInterruption, STALL_TIMEOUT_MS);
      const level = block.reduce((max, sample) => Math.max(max, Math.abs(sample)), 0);
      if (!frameCount) {
        leadingFrames += block.length;
        if (!level && leadingFrames < MAX_LEADING_ZERO_SECONDS * rate) return;
        onStart();
      }
      isAtLimit = frameCount + block.length > maxFrames;
      if (isAtLimit) return resolve();
      blocks.push(block);
      frameCount += block.length;
      peak = Math.max(peak, level);
      if (stop.aborted) tailFrames += block.length;
      onLevel(level);
      if (tailFrames >= TAIL_SECONDS * rate) resolve();
    };
  });

  port.onmessage = track.onended = track.onmute = context.onstatechange = null;
  const hasDeviceEnded = track.readyState === "ended";
  clearTimeout(stallTimer);
  // Releasing the track turns off the recording indicator and restores a phone's speaker output.
  closeMicrophone();
  if (!frameCount) {
    // An interrupted context may never resume. Closing it makes the next take create another.
    if (!hasDeviceEnded) await context.close().catch(() => {});
    throw new MicrophoneError(hasDeviceEnded ? "missing" : "busy");
  }
  return { wav: encodeWav(blocks, rate), capture, peak, isAtLimit, isInterrupted };
}
