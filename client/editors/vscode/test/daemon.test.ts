import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Home, until } from '../../../../tests/page/home.mjs';
import { Daemon, explain, socketPath } from '../src/daemon';
import { aboutFile, describe, gateText } from '../src/wording';

test('it says when the daemon is down, and works each time it is back', async (context) => {
  const home = new Home();
  const daemon = new Daemon(socketPath(home.env));
  context.after(() => daemon.dispose());
  context.after(() => home.remove());
  assert.match(await daemon.list(home.project).catch(explain), /memd is not running/);

  await home.start();
  await until(() => daemon.isUp);
  let changes = 0;
  daemon.on('change', () => (changes += 1));
  const { id } = await daemon.add(home.project, '邮件在src/mail.rs里发送');
  await until(() => changes > 0);
  await daemon.add(home.project, 'Nothing under src/ may block');
  await daemon.add(home.project, 'The mail goes out through lib/mail.rs');
  assert.deepEqual(aboutFile(await daemon.list(home.project), 'src/mail.rs').map((memory) => memory.text), ['Nothing under src/ may block', '邮件在src/mail.rs里发送']);
  assert.equal((await daemon.search(home.project, '邮件'))[0].id, id);
  assert.match(describe(await daemon.show(id)), /active project memory/);
  assert.equal(gateText(await daemon.status(home.project)), 'memd: 0/5 sessions, 0/24 h');
  assert.match(await daemon.report().catch(explain), /no dream has run yet/);

  await home.stop();
  await until(() => !daemon.isUp);
  await home.start();
  await until(() => daemon.isUp);
  home.memctl('dream', '--force');
  assert.match(await daemon.report(), /^# Dream of /);
});
