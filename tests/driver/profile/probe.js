// Uses the profile's page as a reader would, then replaces it with what was seen.
{
  const all = selector => [...document.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent);
  const cells = (row, ...columns) => columns.map(column => row.cells[column].textContent);
  const svg = document.querySelector('svg');
  const send = (type, clientX, clientY) => svg.dispatchEvent(new PointerEvent(type, { clientX, clientY, bubbles: true }));
  const seen = {
    title: document.title,
    strays: all('img, h1 b, td script').length + all('script').length - 3,
    files: texts('#source h3'),
    line15: all('.listing tr').find(row => row.cells[0].textContent === '15').cells[1].textContent,
    findings: all('.finding').map(finding => finding.dataset.kind),
    places: texts('svg .place'),
    lanes: texts('svg .label'),
    drawn: [...new Set(all('svg path').filter(path => path.getBBox().height > 0).map(path => path.classList[0]))].sort(),
  };

  const slow = all('.finding').find(finding => finding.dataset.kind === 'one-thread').dataset.row;
  const bar = document.querySelector(`svg .kernel[data-of="${slow}"]`).getBoundingClientRect();
  const [x, y] = [bar.x + bar.width / 2, bar.y + bar.height / 2];
  send('pointermove', x, y);
  seen.tip = document.querySelector('#tip').textContent;

  const before = texts('.tick').join();
  send('pointerdown', x - 20, y);
  send('pointerup', x + 20, y);
  seen.zoom = { drag: texts('.tick').join() !== before };
  document.querySelector('[title="whole run"]').click();
  seen.zoom.back = texts('.tick').join() === before;

  send('pointerdown', x, y);
  send('pointerup', x, y);
  seen.clicked = cells(document.querySelector(location.hash).closest('tr'), 0, 2);

  all('#directives th').find(heading => heading.textContent === 'To device').click();
  seen.mostSent = cells(document.querySelector('#directives tbody tr'), 0, 6);

  // Its text is not escaped when the page is printed.
  const output = document.createElement('noframes');
  output.textContent = JSON.stringify(seen);
  document.body.replaceChildren(output);
}
