import type { Workspace } from '../api/shapes';
import { Copy } from '../ui/copy';
import { shortId, visible } from '../ui/format';
import { Pill, type Tone } from '../ui/notice';
import { Fact } from '../ui/page';
import { Text } from '../ui/text';
import { Time } from '../ui/time';

const tones: Record<string, Tone> = { placing: 'warn', ready: 'good', failed: 'bad', lost: 'bad' };

export function Phase({ workspace: { phase, keptUntil } }: { workspace: Workspace }) {
  if (keptUntil && phase === 'ready') return <Pill>kept</Pill>;
  return <Pill tone={tones[phase] ?? 'accent'}>{phase}</Pill>;
}

export function Workspaces({ workspaces }: { workspaces: Workspace[] }) {
  return (
    <div class="rows">
      {workspaces.map((workspace) => (
        <WorkspaceCard key={workspace.name} workspace={workspace} />
      ))}
    </div>
  );
}

function WorkspaceCard({ workspace }: { workspace: Workspace }) {
  const { name, path, phase, message, createdAt, keptUntil, repos, worktrees } = workspace;
  const shell = `jr2 workspace shell ${name}`;
  return (
    <div class="stack padded workspace">
      <div class="row">
        <strong class="grow mono">{name}</strong>
        <Phase workspace={workspace} />
      </div>
      {message && (
        <p>
          <Text>{message}</Text>
        </p>
      )}
      <dl class="facts">
        {path && (
          <Fact name="Invoked as">
            <Text>{path}</Text>
          </Fact>
        )}
        <Fact name="Created">
          <Time at={createdAt} />
        </Fact>
        {keptUntil && (
          <Fact name="Kept until">
            <Time at={keptUntil} />
          </Fact>
        )}
      </dl>
      <Listed title="Repo Slots" heads={['Slot', 'Repository', 'Base']}>
        {repos?.map(({ slot, url, ref }) => [slot, url, ref ?? 'its default branch'])}
      </Listed>
      <Listed title="Worktrees" heads={['Path', 'Branch', 'Last push']}>
        {worktrees?.map((cut) => [cut.path, cut.branch ?? 'detached', cut.published ? shortId(cut.published) : 'none'])}
      </Listed>
      {phase === 'ready' && (
        <div class="row">
          <pre class="grow">{shell}</pre>
          <Copy text={shell} what="command" />
        </div>
      )}
    </div>
  );
}

function Listed({ title, heads, children: rows }: { title: string; heads: string[]; children?: string[][] }) {
  if (!rows?.length) return null;
  return (
    <table>
      <caption>{title}</caption>
      <thead>
        <tr>
          {heads.map((head) => (
            <th key={head}>{head}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells) => (
          <tr key={cells[0]}>
            {cells.map((cell, i) => (
              <td key={i}>{visible(cell)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
