import ELK, { type ElkNode, type ELK as Engine } from 'elkjs/lib/elk-api';

// The page's policy lets only this one address become a worker.
const policy = window.trustedTypes?.createPolicy('jr2-worker', { createScriptURL: () => ELK_WORKER_URL });

let running: { engine: Engine; lost: Promise<never> } | undefined;

function start() {
  const worker = new Worker(policy?.createScriptURL('') ?? ELK_WORKER_URL);
  const lost = new Promise<never>((_, reject) => {
    worker.onerror = () => {
      running = undefined;
      reject(new Error('The layout engine could not be loaded.'));
    };
  });
  return { engine: new ELK({ workerFactory: () => worker }), lost };
}

/** Lays a graph out in a worker, which is loaded for the first one. */
export function arrange(graph: ElkNode): Promise<ElkNode> {
  running ??= start();
  return Promise.race([running.engine.layout(graph), running.lost]);
}
