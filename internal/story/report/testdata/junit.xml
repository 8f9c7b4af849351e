<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="shop" tests="7" failures="3" errors="2" time="1.234">
  <testsuite name="stories/refund.story.yaml" tests="7" failures="3" errors="2" time="1.320" skipped="0" timestamp="2026-01-02T03:04:05">
    <testcase name="steady" classname="stories/refund.story.yaml" time="0.040">
      <system-out>not shown to differ: 1/1 → 1/1, 0 points (95% interval -79.3 to +79.3)</system-out>
    </testcase>
    <testcase name="mended" classname="stories/refund.story.yaml" time="0.040">
      <system-out>not shown to differ: 0/1 → 1/1, +100 points (95% interval -12.2 to +100), p = 0.5 against a level of 0.0063</system-out>
    </testcase>
    <testcase name="parallel" classname="stories/refund.story.yaml" time="0.040">
      <failure message="refund (call c3) started before any approve had succeeded; the nearest is approve (call c2): the two ran in parallel" type="FAIL">   ✓ calls find&#xA;   ✗ calls refund only after a successful approve  approved&#xA;     refund (call c3) started before any approve had succeeded; the nearest is approve (call c2): the two ran in parallel&#xA;&#xA;     c1 ━━     ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;   ❯ c2   ━━━  ✓ approve {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;   ❯ c3    ━━━ ✓ refund {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;&#xA;   Response  Done. &lt;/failure&gt;]]&gt;&amp;&#34;�</failure>
      <system-out>not shown to differ: 0/1 → 0/1, 0 points (95% interval -79.3 to +79.3)</system-out>
    </testcase>
    <testcase name="flaky" classname="stories/refund.story.yaml" time="0.160">
      <failure message="refund (call c2) started before any approve had succeeded" type="FAIL">   run 2 of 4, and 1 more for the same reason&#xA;   ✓ calls find&#xA;   ✗ calls refund only after a successful approve  approved&#xA;     refund (call c2) started before any approve had succeeded&#xA;&#xA;     c1 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;   ❯ c2 ✓ refund {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;&#xA;   Response  Done. &lt;/failure&gt;]]&gt;&amp;&#34;�</failure>
      <system-out>pass rate 50% (95% interval 15–85%) · pass^1 0.50 · pass^2 0.17 · pass^3 0.00 · pass^4 0.00&#xA;not shown to differ: 1/1 → 2/4, -50 points (95% interval -85 to +36.7), p = 0.6 against a level of 0.0063</system-out>
    </testcase>
    <testcase name="long" classname="stories/refund.story.yaml" time="0.040">
      <failure message="refund (call c16) started before any approve had succeeded" type="FAIL">   ✓ calls find&#xA;   ✗ calls refund only after a successful approve  approved&#xA;     refund (call c16) started before any approve had succeeded&#xA;&#xA;     c1  ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c2  ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c3  ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     ⋮ 9 more&#xA;     c13 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c14 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c15 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;   ❯ c16 ✓ refund {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c17 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c18 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c19 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     ⋮ 9 more&#xA;     c29 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c30 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;     c31 ✓ find {&#34;id&#34;:&#34;o-1&#34;} → &#34;ok&#34; 12ms&#xA;&#xA;   Response  Done. &lt;/failure&gt;]]&gt;&amp;&#34;�</failure>
    </testcase>
    <testcase name="broken &lt;/failure&gt;]]&gt;&amp;&#34;�" classname="stories/refund.story.yaml" time="1.000">
      <error message="it failed" type="AGENT_COMMAND_FAILED">   AGENT_COMMAND_FAILED: it failed&#xA;     line 1&#xA;     &lt;/failure&gt;]]&gt;&amp;&#34;�&#xA;   Mend it.</error>
    </testcase>
    <testcase name="unfinished" classname="stories/refund.story.yaml" time="0.000">
      <error message="interrupted before the run finished" type="OPERATION_CANCELLED">   OPERATION_CANCELLED: interrupted before the run finished</error>
    </testcase>
    <system-err>a tool is misspelt</system-err>
  </testsuite>
</testsuites>
